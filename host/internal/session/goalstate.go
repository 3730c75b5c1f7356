package session

import "github.com/qed/qed/host/internal/goal"

// A GoalState is a Goal as other programs read it.
type GoalState struct {
	Version  int           `json:"v"`
	Goal     *goal.Summary `json:"goal"`
	Activity Activity      `json:"activity"`
}

// State is the Goal after the change.
func (e GoalChanged) State() GoalState { return GoalState{2, e.Goal.Summary(), e.Activity} }
