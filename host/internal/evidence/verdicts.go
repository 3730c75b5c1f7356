package evidence

import "github.com/qed/qed/host/internal/journal"

// A ruling is where the newest verdict lies, and what could be cited when it was given.
type ruling struct {
	place   journal.Place
	entries int
	fold    journal.Fold
}

// Verdict reads the Goal's newest verdict, or returns nil. With it comes the evidence as it was then:
// a later checkpoint reuses the ids of claims, and a later record may take an id that the verifier made up.
func (x *Index) Verdict() (*journal.Record, Index, error) {
	if x.ruling == nil {
		return nil, Index{}, nil
	}
	r, err := x.Read(x.ruling.place)
	return r, Index{Read: x.Read, entries: x.entries[:x.ruling.entries], fold: x.ruling.fold, activity: x.activity}, err
}

// Rejections reads at most the newest n, oldest first, and counts the ones before them.
func (x *Index) Rejections(n int) (newest []*journal.Judgement, earlier int, err error) {
	earlier = max(len(x.rejections)-n, 0)
	for _, place := range x.rejections[earlier:] {
		r, err := x.Read(place)
		if err != nil {
			return nil, 0, err
		}
		newest = append(newest, r.Judgement)
	}
	return newest, earlier, nil
}
