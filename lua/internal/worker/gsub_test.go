package worker

import (
	"testing"

	lua "github.com/yuin/gopher-lua"
)

// Skills were written against the library's gsub, so ours must give what that does.
func TestGsubAgreesWithTheLibrary(t *testing.T) {
	l := lua.NewState()
	defer l.Close()
	l.SetGlobal("ours", l.NewFunction(gsub))
	err := l.DoString(`
		local function joined(...) return table.concat({ ... }, "+") end
		for _, subject in ipairs({ "", "a", "ab ba é", "aaa" }) do
			for _, pattern in ipairs({ "", "a", "a*", "^a", "a$", "(a)(b)", "()a", "%s+", "(%w+)", ".", "(" }) do
				for _, with in ipairs({ "", "x", "%0%0", "<%1>", "%2", "%%", "%%1", "%.", "x%", { a = 1, b = false, "first" }, joined, function() end }) do
					for _, most in ipairs({ -1, 1, 2 }) do
						local ok, text, n = pcall(string.gsub, subject, pattern, with, most)
						local our_ok, our_text, our_n = pcall(ours, subject, pattern, with, most)
						if ok ~= our_ok or ok and (text ~= our_text or n ~= our_n) then
							error(joined(subject, pattern, tostring(with), most, tostring(text), tostring(our_text)))
						end
					end
				end
			end
		end`)
	if err != nil {
		t.Error(err)
	}
}
