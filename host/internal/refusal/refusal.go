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
