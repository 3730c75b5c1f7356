package browser

import "fmt"

// aim is a JavaScript function of a selector. It returns the middle of the element, unless that is hidden or covered.
//
// The page may move or redraw the element before the mouse gets there. So data-aimed is set until a click
// has reached the element, and until then one that lands anywhere else does nothing.
const aim = `(selector => {
	const target = [...document.querySelectorAll(selector)].find(e => e.checkVisibility({visibilityProperty: true}));
	if (!target) return "hidden";
	const middle = () => {
		const {x, y, width, height} = target.getClientRects()[0];
		return [Math.round(x + width / 2), Math.round(y + height / 2)];
	};
	const uncovered = () => target.contains(document.elementFromPoint(...middle()));
	if (!uncovered()) target.scrollIntoView({block: "center"});
	if (!uncovered()) return "covered";

	const state = document.documentElement.dataset;
	const guard = (event) => {
		if (!state.aimed) return;
		if (!event.target.closest(state.aimed)) {
			event.preventDefault();
			event.stopImmediatePropagation();
		} else if (event.type === "click") {
			delete state.aimed;
		}
	};
	if (!state.guarded) ["mousedown", "click"].forEach((type) => window.addEventListener(type, guard, true));
	state.guarded = "yes";
	state.aimed = selector;
	return middle().join(" ");
})`

// Click waits until the element can be clicked, and returns once one click has reached it.
func (b Tab) Click(selector string) {
	b.t.Helper()
	b.until("a click on "+selector, func() (bool, error) {
		place, err := b.driver.evaluate(aim + "(" + Quote(selector+":not(:disabled)") + ")")
		if err != nil {
			return false, err
		}
		var x, y int
		if _, err := fmt.Sscan(place, &x, &y); err != nil {
			return false, fmt.Errorf("it is %s", place)
		}
		b.must(b.driver.click(x, y))
		// An error means that the click has led to another page.
		missed, _ := b.isTrue("document.documentElement.dataset.aimed")
		return !missed, nil
	})
}
