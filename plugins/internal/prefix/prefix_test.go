package prefix

import (
	"reflect"
	"testing"

	"github.com/qed/qed/plugins/provider"
)

// The fields are found by reflection, so that one added to Message or Call cannot be forgotten here.
func TestAChangeInPlaceToAnyFieldIsSeen(t *testing.T) {
	messages := []provider.Message{{}, {Opaque: []byte{1}, Calls: []provider.Call{{Opaque: []byte{1}}}, Images: []provider.Image{{}}}, {}}
	var change func(name string, v reflect.Value)
	change = func(name string, v reflect.Value) {
		seen := Seen(nil).Add(messages)
		if n := seen.Shared(messages); n != 3 {
			t.Fatalf("a copy shares %d of 3 messages", n)
		}
		switch v.Kind() {
		case reflect.Struct:
			// An image's id stands for all the rest of it.
			if v.Type() == reflect.TypeFor[provider.Image]() {
				change(name+".ID", v.FieldByName("ID"))
				break
			}
			for i := range v.NumField() {
				change(name+"."+v.Type().Field(i).Name, v.Field(i))
			}
		case reflect.Slice:
			change(name, v.Index(0))
		case reflect.String:
			v.SetString("changed")
		case reflect.Bool:
			v.SetBool(true)
		default:
			v.SetZero()
		}
		if n := seen.Shared(messages); n != 1 {
			t.Errorf("%d messages are shared after a change to %s, want 1", n, name)
		}
	}
	change("Message", reflect.ValueOf(&messages[1]).Elem())
}
