package conformance

import (
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/providers"
)

func driftTests() map[string]func(*scene) {
	return map[string]func(*scene){
		"a changed class drifts":         changedClassDrifts,
		"lag and restarts do not":        lagAndRestartsDoNotDrift,
		"an outage is an error":          outageIsNoDrift,
		"a broken class is an error":     brokenClassIsNoDrift,
		"another hash version is no use": foreignHashIsNoDrift,
	}
}

// launched is a new machine's claim as Karpenter stores it.
func (s *scene) launched() providers.Launched {
	launch := s.claim("a")
	instance, claim := s.create(launch), launch.Claim
	maps.Copy(claim.Labels, instance.Labels)
	claim.Annotations, claim.ProviderID, claim.ImageID = maps.Clone(instance.Annotations), instance.ProviderID, instance.ImageID
	return providers.Launched{Claim: claim, Class: launch.Class}
}

func (s *scene) drift(launched providers.Launched) providers.DriftReason {
	s.Helper()
	reason, err := s.Blue.IsDrifted(s.ctx(), launched)
	require.NoError(s, err)
	if inputs := s.Blue.Info().DriftInputs; inputs != nil {
		fromLess, err := s.Blue.IsDrifted(s.ctx(), narrowed(launched, inputs))
		require.NoError(s, err)
		require.Equal(s, reason, fromLess, "IsDrifted reads more than its DriftInputs name")
	}
	return reason
}

// narrowed leaves out all that a shim may.
func narrowed(launched providers.Launched, inputs *providers.DriftInputs) providers.Launched {
	only := func(all map[string]string, keys []string) map[string]string {
		kept := maps.Clone(all)
		maps.DeleteFunc(kept, func(key, _ string) bool { return !slices.Contains(keys, key) })
		return kept
	}
	claim := launched.Claim
	launched.Claim = providers.NodeClaim{
		Name: claim.Name, UID: claim.UID, ProviderID: claim.ProviderID, ImageID: claim.ImageID, Managed: claim.Managed,
		Labels: only(claim.Labels, inputs.ClaimLabels), Annotations: only(claim.Annotations, inputs.ClaimAnnotations),
	}
	launched.Node.Labels, launched.Class.ObservedMemory = only(launched.Node.Labels, inputs.NodeLabels), nil
	if !inputs.ClassStatus {
		launched.Class.Status = nil
	}
	return launched
}

func (s *scene) requireNoVerdict(launched providers.Launched) {
	s.Helper()
	reason, err := s.Blue.IsDrifted(s.ctx(), launched)
	s.requireOther(providers.InstanceNotFound, err)
	require.Empty(s, reason)
}

func changedClassDrifts(s *scene) {
	launched := s.launched()
	launched.Class = s.world.ChangedNodeClass()
	require.NotEmpty(s, s.drift(launched))
}

func lagAndRestartsDoNotDrift(s *scene) {
	reveal := s.world.Break(Lag)
	launched := s.launched()
	require.Empty(s, s.drift(launched))
	reveal()
	s.restart()
	require.Empty(s, s.drift(launched))
}

func outageIsNoDrift(s *scene) {
	launched := s.launched()
	defer s.world.Break(Outage)()
	time.Sleep(time.Hour)
	reason, _ := s.Blue.IsDrifted(s.ctx(), launched)
	require.Empty(s, reason)
	s.restart()
	s.requireNoVerdict(launched)
}

func brokenClassIsNoDrift(s *scene) {
	launched := s.launched()
	launched.Class.Spec = []byte(`{"noSuchField":true}`)
	s.requireNoVerdict(launched)
}

func foreignHashIsNoDrift(s *scene) {
	launched, kind := s.launched(), s.Blue.Info().NodeClassKinds[0]
	launched.Claim.Annotations[kind.HashAnnotation] = "1234567890"
	require.NotEmpty(s, s.drift(launched))
	launched.Claim.Annotations[kind.HashVersionAnnotation] = "another-version"
	require.Empty(s, s.drift(launched))
}
