package ec2

import (
	"reflect"
	"strings"

	"sawmill.dev/sawmill/sim/awssim/internal/wire"
)

const maxClientToken = 64

// tokenUse is the first call that bore a client token.
type tokenUse struct{ input, output any }

// once runs do, unless the token has been used: then it repeats the answer, or reports a mismatch.
func once[In, Out any](s *Service, token string, in In, do func() (Out, error)) (none Out, _ error) {
	if len(token) > maxClientToken || strings.ContainsFunc(token, func(r rune) bool { return r > '~' }) {
		return none, wire.Errorf("InvalidParameterValue", "A client token must be at most %d ASCII characters.", maxClientToken)
	}
	key := reflect.TypeFor[In]().Name() + " " + token
	if first, used := s.tokens[key]; used {
		if out, ok := first.output.(Out); ok && reflect.DeepEqual(first.input, in) {
			return out, nil
		}
		return none, wire.Errorf("IdempotentParameterMismatch", "Arguments on this idempotent request are inconsistent with arguments used in previous request(s).")
	}
	out, err := do()
	if err == nil && token != "" {
		s.tokens[key] = tokenUse{in, out}
	}
	return out, err
}
