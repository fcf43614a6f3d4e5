package ec2

import (
	"cmp"
	"slices"
	"time"

	"sawmill.dev/sawmill/sim/awssim/internal/filter"
)

// StatusCheck is one of EC2's status checks.
type StatusCheck string

// The checks, named as in the filters of DescribeInstanceStatus.
const (
	InstanceCheck StatusCheck = "instance-status"
	SystemCheck   StatusCheck = "system-status"
	EBSCheck      StatusCheck = "attached-ebs-status"
)

// SetImpaired makes a check fail since the given time, or pass if that is zero.
func (s *Service) SetImpaired(id string, check StatusCheck, since time.Time) error {
	if err := checkEnum("check", string(cmp.Or(check, "blank")), string(InstanceCheck), string(SystemCheck), string(EBSCheck)); err != nil {
		return err
	}
	return s.change(id, func(i *instance) {
		if i.impairedSince == nil {
			i.impairedSince = map[StatusCheck]time.Time{}
		}
		i.impairedSince[check] = since
	})
}

// ScheduleEvent adds a scheduled event to an instance.
func (s *Service) ScheduleEvent(id, code string, notBefore time.Time) error {
	err := checkEnum("code", cmp.Or(code, "blank"), "instance-reboot", "system-reboot", "system-maintenance", "instance-retirement", "instance-stop")
	if err != nil {
		return err
	}
	return s.change(id, func(i *instance) {
		i.events = append(i.events, eventView{s.newID("instance-event"), code, "Simulated " + code, notBefore})
	})
}

type eventView struct {
	InstanceEventID, Code, Description string
	NotBefore                          time.Time
}

type checkDetail struct {
	Name, Status  string
	ImpairedSince time.Time
}

type checkView struct {
	Status  string
	Details []checkDetail
}

func (i *instance) checkView(check StatusCheck) checkView {
	switch since := i.impairedSince[check]; {
	case i.State != stateRunning:
		return checkView{Status: "not-applicable"}
	case since.IsZero():
		return checkView{"ok", []checkDetail{{"reachability", "passed", since}}}
	default:
		return checkView{"impaired", []checkDetail{{"reachability", "failed", since}}}
	}
}

var statusKind = kind[*instance]{
	minPage: 5, maxPage: 1000, defaultPage: 1000,
	order: instanceKind.order,
	Schema: filter.Schema[*instance]{
		Fields: map[string]func(*instance) string{
			"availability-zone":          func(i *instance) string { return i.Zone },
			"instance-state-name":        func(i *instance) string { return i.State },
			"instance-status.status":     func(i *instance) string { return i.checkView(InstanceCheck).Status },
			"system-status.status":       func(i *instance) string { return i.checkView(SystemCheck).Status },
			"attached-ebs-status.status": func(i *instance) string { return i.checkView(EBSCheck).Status },
		},
		Lists: map[string]func(*instance) []string{
			"event.code": func(i *instance) []string { return mapSlice(i.events, func(e eventView) string { return e.Code }) },
		},
	},
}

type statusView struct {
	InstanceID, AvailabilityZone, AvailabilityZoneID string
	InstanceState                                    stateView
	InstanceStatus, SystemStatus, AttachedEBSStatus  checkView
	EventsSet                                        []eventView
}

type describeStatusInput struct {
	describeInstancesInput
	IncludeAllInstances bool
}

type describeStatusOutput struct {
	InstanceStatusSet []statusView
	NextToken         string
}

func (s *Service) describeStatus(in describeStatusInput) (describeStatusOutput, error) {
	instances, err := s.pickInstances(in.describeInstancesInput)
	if err != nil {
		return describeStatusOutput{}, err
	}
	shows := func(i *instance) bool { return s.visible(i) && (in.IncludeAllInstances || i.State == stateRunning) }
	page, next, err := statusKind.pageOfSorted(instances, shows, in.listInput)
	return describeStatusOutput{mapSlice(page, func(i *instance) statusView {
		return statusView{
			i.ID, i.Zone, i.ZoneID, i.stateView(),
			i.checkView(InstanceCheck), i.checkView(SystemCheck), i.checkView(EBSCheck), slices.Clone(i.events),
		}
	}), next}, err
}
