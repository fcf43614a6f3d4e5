package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/util/duration"

	"sawmill.dev/sawmill/internal/table"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// screen is where, and in which form, a picture is drawn.
type screen struct {
	out, notes io.Writer
	format     format
	wide       bool
	// clockless hides what changes with time alone, so that two pictures can be compared.
	clockless bool
}

func (o *options) screen(cmd *cobra.Command) screen {
	return screen{out: cmd.OutOrStdout(), notes: cmd.ErrOrStderr(), format: o.format, wide: o.wide}
}

// note writes one line to standard error.
func (s screen) note(format string, args ...any) {
	fmt.Fprintln(s.notes, table.Printable(fmt.Sprintf(format, args...)))
}

func (s screen) span(d time.Duration) string {
	if s.clockless {
		return ""
	}
	return duration.HumanDuration(max(0, d))
}

func (s screen) age(since *timestamppb.Timestamp) string {
	if since == nil {
		return ""
	}
	return s.span(time.Since(since.AsTime()))
}

// message prints a response as JSON or YAML.
func (s screen) message(response proto.Message) error {
	if s.clockless {
		response = proto.Clone(response)
		err := protorange.Range(response.ProtoReflect(), func(path protopath.Values) error {
			if message, ok := path.Index(-1).Value.Interface().(protoreflect.Message); ok {
				if report, ok := message.Interface().(*sawmillv1.ReportSummary); ok {
					report.Age = nil
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return writeDocument(s.out, s.format, apiMessage{response})
}

func (s screen) progress(line string) { s.note("%s %s", time.Now().Format(time.TimeOnly), line) }

// list prints a response in the screen's format. As a table with no rows it is a note.
func (s screen) list(response proto.Message, rows *table.Table, empty string) error {
	switch {
	case s.format != formatTable:
		return s.message(response)
	case rows.Empty():
		s.note("%s", empty)
		return nil
	}
	return rows.Write(s.out)
}

// columns returns a row's cells, with the extra ones only on a wide screen.
func (s screen) columns(cells []string, extra ...string) []string {
	if s.wide {
		return append(cells, extra...)
	}
	return cells
}
