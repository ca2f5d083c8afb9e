package plot

import (
	"math"
	"strconv"
	"strings"
)

// axis is a range of values, with its ticks. It may run from high to low.
type axis struct {
	from, to    float64
	logarithmic bool
	ticks       []tick
}

type tick struct {
	value float64
	label string // A minor tick has none.
}

// normalize maps the range to that from 0 to 1.
func (a axis) normalize(v float64) float64 {
	if a.logarithmic {
		return math.Log(v/a.from) / math.Log(a.to/a.from)
	}
	return (v - a.from) / (a.to - a.from)
}

// tickDigits tells apart the ticks of the narrowest axis.
const tickDigits = 7

// rounding is the fraction of a step by which a value may miss a tick.
const rounding = 1e-6

// roundStep returns 1, 2 or 5 times a power of ten, which cuts a range into at most so many intervals.
func roundStep(span float64, maxIntervals int) float64 {
	minStep := span / float64(max(maxIntervals, 2))
	power := math.Pow(10, math.Floor(math.Log10(minStep)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= minStep*(1-rounding) {
			return factor * power
		}
	}
	return 10 * power
}

// withRoom widens the range of a flat curve.
func withRoom(low, high float64) (float64, float64) {
	magnitude := max(math.Abs(low), math.Abs(high))
	switch {
	case magnitude < 1e-30:
		return 0, 1
	case high-low <= magnitude*1e-4:
		return low - magnitude/10, high + magnitude/10
	}
	return low, high
}

// linearAxis has a tick at each multiple of step.
func linearAxis(low, high, step float64) axis {
	a := axis{from: low, to: high}
	for i := int(math.Ceil(low/step - rounding)); float64(i) <= high/step+rounding; i++ {
		value := float64(i) * step
		a.ticks = append(a.ticks, tick{value: value, label: formatLike(value, max(-low, high), tickDigits)})
	}
	return a
}

// logarithmicAxis is for positive numbers. It labels 1, 2 and 5 in each decade, or as few powers of ten as there is room for.
func logarithmicAxis(low, high float64, maxIntervals int) axis {
	a := axis{from: low, to: high, logarithmic: true}
	roomPerDecade := float64(maxIntervals) / math.Log10(high/low)
	decadesPerLabel := int(math.Ceil(1 / roomPerDecade))
	for exponent := int(math.Floor(math.Log10(low))); math.Pow10(exponent) <= high; exponent++ {
		for factor := 1; factor < 10; factor++ {
			t := tick{value: float64(factor) * math.Pow10(exponent)}
			if factor == 1 && exponent%decadesPerLabel == 0 || (factor == 2 || factor == 5) && roomPerDecade >= 3 {
				t.label = formatLike(t.value, low, tickDigits)
			}
			if low <= t.value && t.value <= high {
				a.ticks = append(a.ticks, t)
			}
		}
	}
	return a
}

// formatNumber writes at most so many significant digits, as in 0.25, 1500 or 2.5M.
func formatNumber(v float64, digits int) string { return formatLike(v, math.Abs(v), digits) }

// formatLike writes a number in the notation that suits a magnitude, so that an axis has 5k beside 10k.
func formatLike(v, magnitude float64, digits int) string {
	unit, suffix := 1.0, ""
	switch {
	case v == 0:
		return "0"
	case magnitude >= 1e12 || magnitude < 1e-5:
		return strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e-").Replace(strconv.FormatFloat(significant(v, digits), 'e', -1, 64))
	case magnitude >= 1e9:
		unit, suffix = 1e9, "G"
	case magnitude >= 1e6:
		unit, suffix = 1e6, "M"
	case magnitude >= 1e4:
		unit, suffix = 1e3, "k"
	}
	return strconv.FormatFloat(significant(v/unit, digits), 'f', -1, 64) + suffix
}

// significant rounds to so many digits.
func significant(v float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64) // What was just formatted parses.
	return rounded
}
