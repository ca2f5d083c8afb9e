package metrics

// Summary is summary.json.
type Summary struct {
	Line
	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
}

// Status is how a run ended.
type Status string

// These are the ways in which a run ends.
const (
	Done        Status = "done" // its steps or its duration ran out
	Target      Status = "target"
	Paused      Status = "paused" // it has reached the steps of --until
	Interrupted Status = "interrupted"
	Failed      Status = "failed"
)
