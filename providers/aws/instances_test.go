package aws_test

import (
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/sim/awssim"
)

func TestOneSweepServesEveryClustersReads(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		launched := w.launched(claim("a", w.class(nil)))
		time.Sleep(10 * time.Minute)
		before := w.Calls()["DescribeInstances"]
		for range 20 {
			for _, provider := range []providers.Provider{w.Blue, w.Green} {
				_, err := provider.List(t.Context())
				require.NoError(t, err)
			}
			_, err := w.Blue.Get(t.Context(), ref(launched.Claim.ProviderID))
			require.NoError(t, err)
			require.Empty(t, w.drift(launched))
		}
		require.Equal(t, before+1, w.Calls()["DescribeInstances"])
	})
}

func TestListDropsWhatEndedOutOfBand(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		kept, ended := w.create(claim("kept", w.class(nil))), w.create(claim("ended", w.class(nil)))
		require.NoError(t, w.SetTermination(ended.ProviderID))
		// One that merely stops showing is late, not gone.
		require.NoError(t, w.HideInstance(kept.ProviderID))
		time.Sleep(2 * time.Minute)
		listed, err := w.Blue.List(t.Context())
		require.NoError(t, err)
		require.Equal(t, []string{kept.ProviderID}, idsOf(listed))
	})
}

func TestOneProtectedInstanceFailsOnlyItsOwnDelete(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		instances := w.createAll(claims(40, w.class(nil), ofType("m5.large")))
		protected := instances[17].ProviderID
		require.NoError(t, w.SetTerminationProtection(protected, true))

		errs := make([]error, len(instances))
		var calls sync.WaitGroup
		for i, instance := range instances {
			calls.Go(func() { errs[i] = w.Blue.Delete(t.Context(), ref(instance.ProviderID)) })
		}
		calls.Wait()

		requireReason(t, providers.CloudRefused, errs[17])
		errs[17] = nil
		require.Equal(t, make([]error, len(errs)), errs)
		require.Less(t, w.Calls()["TerminateInstances"], 16)
		time.Sleep(time.Minute)
		require.Equal(t, []string{protected}, w.Machines())
	})
}

func TestDeleteWaitsOutShortLag(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.InjectFleetFault(awssim.FleetFault{Hide: 1})
		instance := w.create(claim("a", w.class(nil)))
		time.AfterFunc(3*time.Second, w.showAll)
		require.NoError(t, w.Blue.Delete(t.Context(), ref(instance.ProviderID)))
		require.Equal(t, "shutting-down", w.truth(instance.ProviderID).State)
	})
}

func TestAWrongReferenceTouchesNothing(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		instance := w.create(claim("a", w.class(nil)))
		err := w.Blue.Delete(t.Context(), providers.InstanceRef{ProviderID: instance.ProviderID, ClaimUID: "uid-b"})
		requireReason(t, providers.NotOwned, err)

		err = w.Blue.Delete(t.Context(), ref(strings.Replace(instance.ProviderID, "us-west-2", "eu-west-1", 1)))
		requireReason(t, providers.InvalidRequest, err)
		require.ErrorContains(t, err, "write "+instance.ProviderID)
		require.Zero(t, w.Calls()["TerminateInstances"])
	})
}

func TestARepeatedRebootIsOne(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		instance := w.create(claim("a", w.class(nil)))
		for _, operation := range []string{"first", "first", "second"} {
			require.NoError(t, w.Blue.Reboot(t.Context(), ref(instance.ProviderID), operation))
		}
		require.Equal(t, 2, w.truth(instance.ProviderID).Reboots)
	})
}

func TestTaggingAfterRegistration(t *testing.T) {
	for name, tc := range map[string]struct {
		tags     fields
		wantName string
	}{
		"names the instance after its node": {fields{}, "node-1"},
		"keeps the NodeClass's name":        {fields{"Name": "mine"}, "mine"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, "", func(t *testing.T, w *world) {
				launched := w.launched(claim("a", w.class(fields{"tags": tc.tags})))
				launched.Node.Name = "node-1"
				for range 3 {
					changes, err := w.Blue.Update(t.Context(), launched)
					require.NoError(t, err)
					require.Equal(t, "true", changes.Annotations["karpenter.k8s.aws/tagged"])
					w.restart()
				}
				require.Equal(t, 1, w.Calls()["CreateTags"])
				require.Subset(t, w.truth(launched.Claim.ProviderID).Tags, map[string]string{"Name": tc.wantName, "karpenter.sh/nodeclaim": "a"})
			})
		})
	}
}

func TestCredentialsOfAnotherAccountAreNeverNotFound(t *testing.T) {
	inWorld(t, `accountID: "999999999999"`, func(t *testing.T, w *world) {
		_, err := w.Blue.Get(t.Context(), ref(w.AbsentProviderID()))
		requireReason(t, providers.CloudUnavailable, err)
		require.ErrorContains(t, err, "belong to the account "+awssim.DefaultAccountID)
		require.Len(t, w.Calls(), 1, "nothing but GetCallerIdentity")
	})
	inWorld(t, "accountID: "+awssim.DefaultAccountID, func(t *testing.T, w *world) {
		w.create(claim("a", w.class(nil)))
		require.Equal(t, 1, w.Calls()["GetCallerIdentity"])
	})
}

func TestAMachineOfAnotherRegionIsNeverNotFound(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		for zone, want := range map[string]providers.Reason{
			"us-west-2d":       providers.InstanceNotFound,
			"us-west-2-lax-1a": providers.InstanceNotFound,
			"eu-west-1a":       providers.InvalidRequest,
			"us-west-20a":      providers.InvalidRequest,
		} {
			requireReason(t, want, w.Blue.Delete(t.Context(), ref("aws:///"+zone+"/i-0123456789abcdef0")))
		}
	})
}

func TestAProviderIDOfNoRegionIsNotFoundOnlyIfEC2SaysSo(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		requireReason(t, providers.InstanceNotFound, w.Blue.Delete(t.Context(), ref("Provider:///AZ/i-01234567890123456")))
		running := w.create(claim("a", w.class(nil))).ProviderID
		id := running[strings.LastIndex(running, "/")+1:]
		requireReason(t, providers.InvalidRequest, w.Blue.Delete(t.Context(), ref("Provider:///AZ/"+id)))
		require.Zero(t, w.Calls()["TerminateInstances"])
	})
}

func (w *world) hideTags() (cancel func()) {
	tags := regexp.MustCompile(`(?s)<tagSet>.*?</tagSet>`)
	return w.rewriteAnswers(func(answer string) string {
		if strings.Contains(answer, "<DescribeInstancesResponse") {
			return tags.ReplaceAllString(answer, "")
		}
		return answer
	})
}

func TestTagsThatShowLateLoseNoMachine(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		launch := claim("a", w.class(nil))
		instance := w.create(launch)
		w.hideTags()
		time.Sleep(time.Second)

		listed, err := w.Blue.List(t.Context())
		require.NoError(t, err)
		require.Equal(t, []string{instance.ProviderID}, idsOf(listed))
		require.Equal(t, instance.ProviderID, w.create(launch).ProviderID)

		// So much later, somebody has removed them.
		time.Sleep(10 * time.Minute)
		requireReason(t, providers.NotOwned, w.Blue.Delete(t.Context(), ref(instance.ProviderID)))
	})
}

func TestARepeatNeverGivesAMachineThatEndedLongAgo(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		launch := claim("a", w.class(nil))
		require.NoError(t, w.SetTermination(w.create(launch).ProviderID))
		time.Sleep(10 * time.Minute)
		again := w.create(launch)
		require.Equal(t, []string{again.ProviderID}, w.Machines())

		time.Sleep(10 * time.Minute)
		w.Inject(awssim.Fault{Action: "DescribeInstances"})
		require.Equal(t, again.ProviderID, w.create(launch).ProviderID, "in doubt, the known machine stands")
	})
}

func TestOneClustersRefusedDeletesDoNotHoldUpAnothers(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		green, err := w.Green.Create(t.Context(), claim("a", w.class(nil)))
		require.NoError(t, err)
		instances := w.createAll(claims(300, w.class(nil), ofType("m5.large")))
		w.Inject(awssim.Fault{Action: "TerminateInstances", Code: "UnauthorizedOperation", When: func(call awssim.Call) bool {
			return call.Params.Has("InstanceId.2") || !strings.HasSuffix(green.ProviderID, call.Params.Get("InstanceId.1"))
		}})
		var calls sync.WaitGroup
		defer calls.Wait()
		for _, instance := range instances {
			calls.Go(func() { assert.Error(t, w.Blue.Delete(t.Context(), ref(instance.ProviderID))) })
		}
		time.Sleep(5 * time.Second)

		began := time.Now()
		require.NoError(t, w.Green.Delete(providers.WithCause(t.Context(), providers.Cause{Cluster: "green"}), ref(green.ProviderID)))
		require.Less(t, time.Since(began), 15*time.Second, "the clock is fake, so only waiting moves it")
	})
}
