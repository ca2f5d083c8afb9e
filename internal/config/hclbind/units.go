package hclbind

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/zclconf/go-cty/cty"
)

// Bytes is an amount of memory.
type Bytes int64

// Period is how often something is done: after so many steps or, if they are 0, after so much time.
type Period struct {
	Steps int64
	Time  time.Duration
}

// unit is a type of setting whose value says what it counts.
type unit struct {
	description string
	decode      func(cty.Value) (any, error)
	encode      func(reflect.Value) cty.Value
}

var units = map[reflect.Type]unit{
	reflect.TypeFor[time.Duration](): textUnit[time.Duration](`a duration such as "90s", "10m" or "1h30m"`, parseDuration, formatDuration),
	reflect.TypeFor[Bytes]():         textUnit[Bytes](`a size such as "512MiB" or "2GB"`, ParseBytes, formatBytes),
	reflect.TypeFor[Period](): {
		description: `a number of steps such as 100000, or a duration such as "90s", that is above 0`,
		decode:      decodePeriod,
		encode:      encodePeriod,
	},
}

// textUnit is written as a string with a unit. A bare number is refused, since nobody could tell what it counts.
func textUnit[T ~int64](description string, parse func(string) (int64, error), format func(int64) string) unit {
	return unit{
		description: description,
		encode:      func(v reflect.Value) cty.Value { return cty.StringVal(format(v.Int())) },
		decode: func(value cty.Value) (any, error) {
			if value.IsNull() || value.Type() != cty.String {
				return nil, errors.New("not text")
			}
			n, err := parse(value.AsString())
			if err == nil && n < 0 {
				err = errors.New("out of range")
			}
			return T(n), err
		},
	}
}

// decodePeriod prefers a duration, so "10m" is minutes, and "10M" is steps.
func decodePeriod(value cty.Value) (any, error) {
	var p Period
	if !value.IsNull() && value.Type() == cty.String {
		if n, err := parseDuration(value.AsString()); err == nil && n > 0 {
			return Period{Time: time.Duration(n)}, nil
		}
		if digits([]byte(value.AsString())) > maxDigits {
			return nil, errors.New("out of range")
		}
	}
	err := decode(parseCount(value), reflect.ValueOf(&p.Steps).Elem())
	if err == nil && p.Steps <= 0 {
		err = errors.New("out of range")
	}
	return p, err
}

func encodePeriod(v reflect.Value) cty.Value {
	p := v.Interface().(Period)
	if p.Steps > 0 {
		return cty.NumberIntVal(p.Steps)
	}
	return cty.StringVal(p.Time.String())
}

func parseDuration(text string) (int64, error) {
	text = strings.ReplaceAll(text, " ", "")
	if before, rest, found := strings.Cut(text, "d"); found { // the library knows no days
		days, err := strconv.ParseFloat(before, 64)
		if err != nil {
			return 0, err
		}
		text = fmt.Sprintf("%fh%s", 24*days, rest)
	}
	d, err := time.ParseDuration(text)
	return int64(d), err
}

func formatDuration(n int64) string { return time.Duration(n).String() }

// ParseBytes reads a size with its unit.
func ParseBytes(text string) (int64, error) {
	// The library would read "1,5GB" as 15 GB.
	if text != "0" && (strings.Contains(text, ",") || strings.Trim(text, "0123456789. ") == "") {
		return 0, errors.New("ambiguous")
	}
	n, err := humanize.ParseBytes(text)
	return int64(n), err
}

func formatBytes(n int64) string {
	if n%humanize.MiByte == 0 {
		return fmt.Sprint(n/humanize.MiByte, "MiB")
	}
	return fmt.Sprint(n, "B")
}

var (
	countPattern = regexp.MustCompile(`(?i)^(\d+(?:_\d+)*(?:\.\d+)?) ?([kmgb]?)$`)
	exponents    = map[string]string{"k": "e3", "m": "e6", "g": "e9", "b": "e9"}
)

// parseCount turns a count such as "50M" or "1_000" into a number, and leaves any other value as it is.
func parseCount(value cty.Value) cty.Value {
	if value.IsNull() || value.Type() != cty.String {
		return value
	}
	m := countPattern.FindStringSubmatch(value.AsString())
	if m == nil {
		return value
	}
	return cty.MustParseNumberVal(strings.ReplaceAll(m[1], "_", "") + exponents[strings.ToLower(m[2])])
}
