package answer

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Printable escapes whatever in a name or a message could steer a terminal.
func Printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

type page struct {
	strings.Builder
	now time.Time
}

func (p *page) line(format string, args ...any) {
	p.WriteString(Printable(fmt.Sprintf(format, args...)) + "\n")
}

func span(d time.Duration) string {
	switch d = max(d, 0); {
	case d < time.Second:
		return d.Round(100 * time.Microsecond).String()
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

func (p *page) ago(t time.Time) string { return span(p.now.Sub(t)) + " ago" }

// String reads like "Catalog: ConfigMap shop/prices updated by kubectl-edit: .data[tea]".
func (c Change) String() string {
	text := c.Relation
	if c.Kind != "" {
		text += ": " + strings.TrimSpace(c.Kind+" "+c.Object) + " " + strings.ToLower(c.Type)
	}
	if c.Manager != "" {
		text += " by " + c.Manager
	}
	if len(c.Fields) > 0 {
		text += ": " + strings.Join(c.Fields, " ")
	}
	return text
}

var meanings = map[Reason]string{
	ByOn: "on= lists none of what changed", ByPredicate: "a predicate said no", ByFilter: "the Filter hook said no",
	OwnWrite: "its own write", Seen: "a run had already seen it", OtherNamespace: "in another namespace", Unrelated: "not related",
	NotOurs: "not in this replica's cache, or rejected by its predicates",
}

func (r Run) ending() string {
	text := r.Outcome
	if r.Reason != "" {
		text += " (" + r.Reason + ")"
	}
	if r.Message != "" {
		text += ": " + r.Message
	}
	return text
}

// Text is for a terminal.
func (w Why) Text() string {
	p := page{now: w.Now}
	p.line("%s %s, controller %s", w.Kind, w.Object, w.Controller)
	if w.Note != "" {
		p.line("  note      %s", w.Note)
	}
	if !w.RunningSince.IsZero() {
		p.line("  running   for %s", span(w.Now.Sub(w.RunningSince)))
	}
	for _, c := range w.RunningFor {
		p.line("    cause  %s", c)
	}
	if len(w.Runs) > 0 {
		p.line("  last run  %s", w.Runs[0].ending())
	}
	switch w.Next {
	case "":
		p.line("  next run  when something changes")
	case "queued":
		p.line("  next run  queued")
	default:
		p.line("  next run  in %s (%s), or when something changes", span(w.NextAt.Sub(w.Now)), w.Next)
	}

	if len(w.Runs) > 0 {
		p.line("")
		p.line("Runs, newest first")
	}
	for _, run := range w.Runs {
		p.line("  %s, for %s: %s", p.ago(run.Began), span(time.Duration(run.Seconds*float64(time.Second))), run.ending())
		for _, c := range run.Causes {
			p.line("    cause  %s", c)
		}
		p.more("    cause ", run.MoreCauses)
		for _, write := range run.Writes {
			p.line("    write  %s", strings.TrimSuffix(write.What+": "+write.Failure, ": "))
		}
		p.more("    write ", run.MoreWrites)
	}
	if len(w.Ignored) > 0 {
		p.line("")
		p.line("Events that did not wake it, newest first")
	}
	for _, e := range w.Ignored {
		p.line("  %s: %s", p.ago(e.Time), meanings[e.Because])
		p.line("    %s", e.Change)
	}
	return p.String()
}

func (p *page) more(prefix string, count int) {
	if count > 0 {
		p.line("%s and %d more", prefix, count)
	}
}

// Text is for a terminal.
func (a Affects) Text() string {
	p := page{now: a.Now}
	p.line("A change to %s %s would wake", a.Kind, a.Object)
	for _, r := range a.Relations {
		where := "controller " + r.Controller + ", relation " + r.Relation
		if !r.Cached {
			where += ", whose cache lacks the object"
		}
		p.line("")
		p.line("%s", where)
		if r.Count == 0 {
			p.line("  nobody")
		}
		for _, primary := range r.Primaries {
			p.line("  %s", primary)
		}
		p.more(" ", r.Count-len(r.Primaries))
		for _, e := range r.Events {
			result := []string{fmt.Sprint("woke ", e.Woke)}
			for _, reason := range e.Because {
				result = append(result, meanings[reason])
			}
			p.line("  %s: %s", p.ago(e.Time), strings.Join(result, "; "))
			p.line("    %s", e.Change)
		}
	}
	return p.String()
}
