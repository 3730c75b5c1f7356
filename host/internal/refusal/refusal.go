// Package refusal marks the errors that are the user's to put right, rather than something that broke.
// A headless run that ends with one exits with code 2.
package refusal

import (
	"errors"
	"fmt"
)

type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// New formats a refusal as [fmt.Errorf] does.
func New(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// Of marks err as a refusal. It returns nil for nil.
func Of(err error) error {
	if err == nil {
		return nil
	}
	return refusal{err}
}

// Is reports whether err is a refusal, or wraps one.
func Is(err error) bool { return errors.As(err, new(refusal)) }

// A Topic is what the user must put right, for a front end that has a field or a button for it.
// Besides the constants, it may be the name of an option of /goal, such as "--protect".
type Topic string

// The topics that are no option.
const (
	Model     Topic = "model"
	Trust     Topic = "trust"
	Objective Topic = "objective"
	// Stale means that the Goal is no longer the one that the user saw.
	Stale Topic = "stale"
)

type topical struct {
	error
	topic Topic
}

func (t topical) Unwrap() error { return t.error }

// About marks err as a refusal with a topic. It returns nil for nil.
func About(topic Topic, err error) error {
	if err == nil {
		return nil
	}
	return topical{Of(err), topic}
}

// TopicOf is empty if err has no topic.
func TopicOf(err error) Topic {
	t, _ := errors.AsType[topical](err)
	return t.topic
}
