package progress

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/metrics"
)

// These sizes are in cells.
const (
	maxWidth      = 100
	margin        = 12 // of the labels
	minBarWidth   = 8
	textBesideBar = 51
	chartHeight   = 5
)

// panel lays the run out in at most so many columns and lines. What is least wanted goes first.
func (v *view) panel(t theme, width, height int) []string {
	width = min(width, maxWidth)
	top := []phrase{v.progressRow(t, width), v.returnRow(width)}
	bottom := append([]phrase{v.speedRow(width), v.memoryRow(t, width)}, v.bottleneckRows(width)...)
	var chart []phrase
	// On a low screen, half is left to the log.
	if rows := min(chartHeight, height/2+1-len(top)-len(bottom)); rows >= 2 && width >= margin+minBarWidth {
		if v.lacksHistory {
			v.lacksHistory = false
			_ = v.Past(func(l metrics.Line) error { v.curve.add(l); return nil }) // a curve with a gap will do
		}
		chart = v.curve.chart(t, margin, width-margin, rows)
	}
	return t.renderRows(slices.Concat(top, chart, bottom), width, height)
}

func (t theme) renderRows(rows []phrase, width, height int) (lines []string) {
	for _, row := range rows[:min(len(rows), height)] {
		lines = append(lines, t.render(row, width))
	}
	return lines
}

// row puts a label before the first phrase, and adds each of the others that fits.
func row(width int, label string, phrases ...phrase) phrase {
	line := append(phrase{{style: faint, text: fmt.Sprintf("%-*s", margin, label)}}, phrases[0]...)
	if line.width() > width {
		line[0].text = label + " "
	}
	for _, p := range phrases[1:] {
		if p != nil && line.width()+3+p.width() <= width {
			line = append(append(line, span{text: "   "}), p...)
		}
	}
	return line
}

// gauge puts a bar before a phrase, where that leaves room for a row's text. All bars end in one column.
func gauge(t theme, s style, share float64, width int, p phrase) phrase {
	width -= margin + textBesideBar
	if width < minBarWidth {
		return p
	}
	full := int(min(max(share, 0), 1) * float64(width))
	return append(phrase{{style: s, text: strings.Repeat(t.full, full)}, {style: faint, text: strings.Repeat(t.empty, width-full)}, {text: "  "}}, p...)
}

func (v *view) progressRow(t theme, width int) phrase {
	var eta phrase
	if left, known := v.left(); known && v.Target != nil {
		eta = phrase{{text: "ETA at most "}, {style: bold, text: clock(left)}}
	} else if known {
		eta = phrase{{text: "ETA "}, {style: bold, text: clock(left)}}
	}
	done := gauge(t, green, v.share(), width, phrase{{style: bold, text: percent(v.share())}})
	return row(width, "progress", done, eta, phrase{{text: count(v.line.Steps) + " of " + count(v.Steps) + " steps"}})
}

func (v *view) returnRow(width int) phrase {
	mean := phrase{{text: "no episode has ended yet"}}
	var target, episodes phrase
	if v.Target != nil {
		target = phrase{{text: fmt.Sprint("target ", *v.Target)}}
	}
	if l := v.line; l.ReturnMean != nil && l.LengthMean != nil {
		mean = phrase{{style: bold, text: number(*l.ReturnMean)}}
		episodes = phrase{{text: plural(l.Episodes, "episode") + ", mean length " + humanize.Comma(int64(*l.LengthMean+0.5))}}
	}
	return row(width, "return", mean, target, episodes)
}

func (v *view) speedRow(width int) phrase {
	l := v.line
	if l.Steps == v.Start.Steps {
		return row(width, "speed", phrase{{text: "waiting for the first update"}})
	}
	var lag, nodes, restarts, steps phrase
	if l.PolicyLag != nil {
		lag = phrase{{text: "policy lag "}, {style: alarm(*l.PolicyLag > v.LargeLag), text: fmt.Sprintf("%.1f", *l.PolicyLag)}}
	}
	if l.ReceivedBytes > 0 {
		nodes = phrase{{text: plural(int64(l.Nodes), "node")}}
	}
	if l.ActorRestarts > 0 {
		restarts = phrase{{style: yellow, text: plural(l.ActorRestarts, "actor restart")}}
	}
	stepRate, frameRate := v.rate()
	if l.Frames != l.Steps {
		steps = phrase{{text: perSecond(stepRate) + " steps/s"}}
	}
	return row(width, "speed", phrase{{style: bold, text: perSecond(frameRate)}, {text: " frames/s"}}, lag, nodes, restarts, steps)
}

func (v *view) memoryRow(t theme, width int) phrase {
	planned := arena.Size(v.PlannedBytes)
	if v.line.MemoryBytes == nil {
		return row(width, "memory", phrase{{text: planned}, {text: " planned"}})
	}
	share := float64(*v.line.MemoryBytes) / float64(v.PlannedBytes)
	colour := green
	if share > 1 {
		colour = yellow
	}
	used := phrase{{style: alarm(share > 1), text: arena.Size(*v.line.MemoryBytes)}, {text: " of " + planned}, {text: " planned"}}
	return row(width, "memory", gauge(t, colour, share, width, used))
}

// bottleneckRows wraps the remedy.
func (v *view) bottleneckRows(width int) []phrase {
	if v.line.Bottleneck == nil {
		return []phrase{row(width, "bottleneck", nil)}
	}
	rows := []phrase{row(width, "bottleneck", phrase{{style: bold, text: *v.line.Bottleneck}, {text: ":"}})}
	for word := range strings.FieldsSeq(v.Remedies[*v.line.Bottleneck]) {
		if last := &rows[len(rows)-1]; last.width()+1+len(word) <= width {
			*last = append(*last, span{text: " " + word})
		} else {
			rows = append(rows, row(width, "", phrase{{text: word}}))
		}
	}
	return rows
}

func alarm(raised bool) style {
	if raised {
		return bold + ";" + yellow
	}
	return bold
}
