package migrate

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

// rules is by the name of a variable.
type rules map[string]rule

// rule says what becomes of one of upstream's settings.
type rule struct {
	to Destination
	// part and key say where the value goes. Without parse, it is not copied there.
	part  part
	key   string
	parse parser
	note  string
	// byHand means that only a person can carry it over.
	byHand bool
	// secret keeps the value out of the report.
	secret bool
}

// parser turns upstream's text into a YAML value. For nil, no key is written.
type parser func(string) (any, error)

func asText(text string) (any, error) {
	if text == "" {
		return nil, nil
	}
	return text, nil
}

func asBool(text string) (any, error) { return strconv.ParseBool(text) }

func asInt(text string) (any, error) { return strconv.Atoi(text) }

func asFloat(text string) (any, error) { return strconv.ParseFloat(text, 64) }

func asDuration(text string) (any, error) {
	_, err := time.ParseDuration(text)
	return text, err
}

func asList(text string) (any, error) {
	if text == "" {
		return nil, nil
	}
	return strings.Split(text, ","), nil
}

func asPairs(text string) (any, error) {
	if text == "" {
		return nil, nil
	}
	return splitPairs(text), nil
}

func asYAML(text string) (value any, err error) {
	err = yaml.Unmarshal([]byte(text), &value)
	return value, err
}

func toAccount(key string, parse parser) rule {
	return rule{to: ToServer, part: accountPart, key: key, parse: parse}
}

func toCluster(key string, parse parser) rule {
	return rule{to: ToServer, part: clusterPart, key: key, parse: parse}
}

func toShim(key string, parse parser) rule {
	return rule{to: ToShim, part: shimPart, key: key, parse: parse}
}

func notNeeded(why string) rule { return rule{to: NotNeeded, note: why} }

// notSupported is for a switch. It blocks the swap only when it is on.
func notSupported(why string) rule { return rule{to: NotSupported, note: why} }

func (r rule) noting(note string) rule {
	r.note = note
	return r
}

func (r rule) manually(how string) rule {
	r.byHand, r.note = true, how
	return r
}

func (r rule) hidden() rule {
	r.secret = true
	return r
}

// addAll gives several names one rule.
func (r rules) addAll(shared rule, names ...string) {
	for _, name := range names {
		r[name] = shared
	}
}

// mapSettings files each of upstream's settings in the report, and copies it to the proposal if it belongs there.
func (c *check) mapSettings(p *proposal) {
	known := coreRules()
	maps.Copy(known, c.cloud.rules(c.controller))
	for _, name := range slices.Sorted(maps.Keys(c.controller.variables)) {
		r, isKnown := known[name]
		given := c.controller.variables[name]
		if !isKnown {
			// A gate is true or false, but any other value may be a secret.
			r = rule{to: NotKnown, secret: !strings.Contains(name, "FEATURE_GATES.")}
		}
		setting := Setting{Name: name, Destination: r.to, Key: c.qualify(r), Note: r.note, Hidden: r.secret || given.keptIn != ""}
		if !setting.Hidden {
			setting.Value = given.value
		}
		c.apply(r, given, &setting, p)
		c.Settings = append(c.Settings, setting)
	}
}

func (c *check) apply(r rule, given variable, setting *Setting, p *proposal) {
	subject, text := "setting "+setting.Name, strings.TrimSpace(given.value)
	on, notSwitch := strconv.ParseBool(text)
	unused := given.keptIn == "" && (text == "" || (notSwitch == nil && !on))
	switch {
	case r.to == NotKnown && !unused:
		c.addf(Warning, subject, "if the shim needs it, add it to controller.env", "it is no setting of upstream's %s, and is not carried over", c.cloud.release)
	case r.to == NotSupported && !unused:
		c.addf(Blocker, subject, "turn it off in upstream, see that you can do without it, and check again", "it is not supported: %s", r.note)
	case r.byHand && !unused:
		c.addf(Warning, subject, r.note, "it is not in the proposed files")
	case r.parse == nil:
	case given.keptIn != "":
		c.addf(Warning, subject, "copy it to "+setting.Key, "its value is in %s, which is not read", given.keptIn)
	default:
		value, err := r.parse(text)
		if err != nil && text != "" {
			c.addf(Warning, subject, "set "+setting.Key+" to what you meant", "its value is malformed, and is not carried over")
		}
		if err == nil && value != nil {
			p.carry(r, setting.Name, value)
		}
	}
}

// qualify spells a rule's key as the docs do.
func (c *check) qualify(r rule) string {
	if list, inConfig := map[part]string{accountPart: "accounts", clusterPart: "clusters"}[r.part]; inConfig {
		return fmt.Sprintf("%s[].%s.%s", list, c.cloud.name, r.key)
	}
	return r.key
}
