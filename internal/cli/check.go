package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/cli/manifest"
	"sawmill.dev/sawmill/internal/table"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

const readyCondition = "Ready"

// The states of a NodeClass. It is unknown when the cloud could not be asked.
const (
	stateReady    = "Ready"
	stateNotReady = "NotReady"
	stateUnknown  = "Unknown"
)

// verdict is what check says of one NodeClass.
type verdict struct {
	Name       string       `json:"name"`
	Kind       string       `json:"kind"`
	File       string       `json:"file"`
	Line       int          `json:"line"`
	State      string       `json:"state"`
	Ready      bool         `json:"ready"`
	Causes     []string     `json:"causes"`
	Conditions []apiMessage `json:"conditions"`
	Status     apiMessage   `json:"status"`
}

func newCheck(o *options) *cobra.Command {
	var files fileFlag
	cmd := &cobra.Command{
		Use:   "check -f FILE",
		Short: "Say whether the NodeClasses in YAML files are ready, and if not, why",
		Long: "Resolve each NodeClass in the files against the cluster's cloud. Other kinds are skipped.\n" +
			"The exit status is 0 if all are ready, 1 if one is not, and 2 if they could not be checked.",
		Example: "  sawmillctl --cluster blue check -f examples/nodepool.yaml\n" +
			"  kubectl get ec2nodeclasses -o yaml | sawmillctl --cluster blue check -f -",
		Args: noArgsButFiles,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(files) == 0 {
				return errors.New("nothing to check; pass -f FILE, or -f - for standard input")
			}
			return o.withNodeClasses(cmd, files, func(ctx context.Context, server *client.Client, classes []manifest.NodeClass) error {
				return check(ctx, server, classes, o.format, cmd.OutOrStdout())
			})
		},
	}
	files.register(cmd)
	return cmd
}

func check(ctx context.Context, server *client.Client, classes []manifest.NodeClass, f format, out io.Writer) error {
	verdicts, notReady := make([]verdict, len(classes)), 0
	for i, class := range classes {
		resolved, err := server.Provisioning().ResolveNodeClass(ctx, &sawmillv1.ResolveNodeClassRequest{
			Cluster: server.Cluster(), NodeClass: class.Message,
		})
		if err != nil {
			return class.Blame(err)
		}
		if verdicts[i] = judge(class, resolved); !verdicts[i].Ready {
			notReady++
		}
	}
	if err := writeVerdicts(out, f, verdicts); err != nil {
		return err
	}
	if notReady > 0 {
		return negativeError(fmt.Sprintf("NodeClasses not ready: %d of %d", notReady, len(classes)))
	}
	return nil
}

func judge(class manifest.NodeClass, resolved *sawmillv1.ResolveNodeClassResponse) verdict {
	v := verdict{
		Name: class.Message.GetName(), Kind: class.Message.GetKind(), File: class.Position.File, Line: class.Position.Line,
		State: stateUnknown, Causes: []string{},
		Conditions: apiMessages(resolved.GetConditions()), Status: apiMessage{resolved.GetStatus()},
	}
	conditions := resolved.GetConditions()
	i := slices.IndexFunc(conditions, func(c *sawmillv1.Condition) bool { return c.GetType() == readyCondition })
	if i < 0 {
		return v
	}
	switch conditions[i].GetStatus() {
	case "True":
		v.State, v.Ready = stateReady, true
		return v
	case "False":
		v.State = stateNotReady
	}
	// A false condition is the cause; those that it left unknown only follow from it.
	for _, condition := range conditions {
		if condition.GetType() != readyCondition && condition.GetStatus() == conditions[i].GetStatus() {
			for _, fault := range class.Locate(condition.GetMessage()) {
				v.Causes = append(v.Causes, condition.GetType()+": "+fault)
			}
		}
	}
	if len(v.Causes) == 0 {
		v.Causes = append(v.Causes, conditions[i].GetMessage())
	}
	return v
}

func writeVerdicts(out io.Writer, f format, verdicts []verdict) error {
	if f != formatTable {
		return writeList(out, f, "nodeClasses", verdicts)
	}
	rows := table.New("NAME", "KIND", "STATE")
	var causes strings.Builder
	for _, v := range verdicts {
		rows.Add(v.Name, v.Kind, v.State)
		if len(v.Causes) > 0 {
			fmt.Fprintf(&causes, "\n%s\n", table.Printable(fmt.Sprintf("%s (%s:%d)", v.Name, v.File, v.Line)))
		}
		for _, cause := range v.Causes {
			fmt.Fprintf(&causes, "  %s\n", table.Printable(cause))
		}
	}
	if err := rows.Write(out); err != nil {
		return err
	}
	_, err := io.WriteString(out, causes.String())
	return err
}
