package launchtemplate_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/launchtemplate"
	"sawmill.dev/sawmill/sim/awssim"
)

func mixedRequest(tb testing.TB, moreYAML string) launchtemplate.Request {
	tb.Helper()
	request := newRequest(tb, moreYAML)
	request.InstanceTypes = []providers.InstanceType{
		instanceType("m5.large", "amd64", 29), instanceType("c5.large", "amd64", 29), instanceType("m5.xlarge", "amd64", 58),
		instanceType("m6g.large", "arm64", 29), instanceType("no.image", "riscv", 29),
	}
	return request
}

func typesByImage(templates []launchtemplate.Template) []string {
	var groups []string
	for _, template := range templates {
		groups = append(groups, template.ImageID+" "+strings.Join(template.InstanceTypes, " "))
	}
	return groups
}

func TestOneTemplateForEachImageAndPodLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		templates := a.ensure(t, mixedRequest(t, ""))
		assert.ElementsMatch(t, []string{"ami-123 c5.large m5.large", "ami-123 m5.xlarge", "ami-456 m6g.large"}, typesByImage(templates))
		for i, template := range templates {
			stored := a.LaunchTemplates()[i]
			assert.Equal(t, stored.Name, template.Name, "both are in the order of their names")
			assert.Equal(t, template.ImageID, stored.Data.ImageID)
			assert.Equal(t, slices.Contains(template.InstanceTypes, "m5.xlarge"), strings.Contains(stored.UserData, "maxPods: 58"))
		}
		assert.Equal(t, map[string]int{describe: 1, create: 3}, a.Calls())
	})
}

func TestEqualContentIsOneTemplate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		for _, spec := range []string{"amiFamily: Custom", "kubelet: {maxPods: 100}"} {
			assert.ElementsMatch(t, []string{"ami-123 c5.large m5.large m5.xlarge", "ami-456 m6g.large"}, typesByImage(a.ensure(t, mixedRequest(t, spec))))
		}
	})
}

func TestBadRequestsCreateNothing(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*launchtemplate.Request)
		want   providers.Reason
	}{
		"no image":       {func(r *launchtemplate.Request) { r.Class.AMIs = nil }, providers.NoMatchingInstanceType},
		"no reservation": {func(r *launchtemplate.Request) { r.CapacityType = providers.Reserved }, providers.NoMatchingInstanceType},
		"no partition":   {func(r *launchtemplate.Request) { r.Partition = "2" }, providers.InvalidRequest},
		"bad label":      {func(r *launchtemplate.Request) { r.Claim.Labels["a"] = "b c" }, providers.InvalidRequest},
		"bad user data":  {func(r *launchtemplate.Request) { r.Class.Spec.UserData = "MIME-Version: 1.0" }, providers.InvalidNodeClass},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a := newAccount(t)
				request := newRequest(t, "")
				tc.change(&request)
				_, err := a.blue.Ensure(t.Context(), request)
				assert.Equal(t, tc.want, providers.ReasonOf(err), err)
				assert.Empty(t, a.Calls())
			})
		})
	}
}

func TestConcurrentRequestsShareCreatesAndWaitForNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		resume := a.stall(create, awssim.After)
		other := newRequest(t, "detailedMonitoring: true")
		var callers sync.WaitGroup
		for _, request := range append(slices.Repeat([]launchtemplate.Request{mixedRequest(t, "")}, 50), other) {
			callers.Go(func() {
				_, err := a.blue.Ensure(t.Context(), request)
				assert.NoError(t, err)
			})
		}
		synctest.Wait()
		assert.Len(t, a.names(), 4, "every create is under way before any is answered")
		resume()
		callers.Wait()
		a.ensure(t, other)
		assert.Equal(t, map[string]int{describe: 1, create: 4}, a.Calls())
	})
}

func TestCancelledCallerDoesNotFailTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		time.AfterFunc(2*time.Second, a.stall(create, awssim.Before))
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := a.blue.Ensure(impatient, newRequest(t, ""))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		a.ensureOne(t, newRequest(t, ""))
		assert.Equal(t, 1, a.Calls()[create])
	})
}

func TestFailedCreateKeepsItsReasonAndIsNotRemembered(t *testing.T) {
	for code, want := range map[string]providers.Reason{
		"RequestLimitExceeded": providers.Throttled, "UnauthorizedOperation": providers.CloudRefused, "InternalError": providers.CloudUnavailable,
	} {
		synctest.Test(t, func(t *testing.T) {
			a := newAccount(t)
			heal := a.Inject(awssim.Fault{Action: create, Code: code})
			_, err := a.blue.Ensure(t.Context(), newRequest(t, ""))
			assert.Equal(t, want, providers.ReasonOf(err), err)
			heal()
			a.ensureOne(t, newRequest(t, ""))
		})
	}
}

func TestOneSweepWarmsEveryClusterAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		blue, green := newRequest(t, ""), newRequest(t, "")
		green.Class.Cluster.Name = "green"
		for i := range 200 {
			a.plant(t, fmt.Sprint("karpenter.k8s.aws/", i), "blue", "old")
		}
		a.ensure(t, blue)
		a.ensure(t, green)
		before := a.Calls()
		a.restart()
		a.ensure(t, blue)
		a.ensure(t, green)
		time.Sleep(idleTTL / 2)
		assert.Equal(t, map[string]int{describe: before[describe] + 2, create: before[create]}, a.Calls(), "one listing of two pages")
	})
}

func TestLaunchesGoOnWithoutTheSweep(t *testing.T) {
	for name, breakSweep := range map[string]func(*account){
		"refused": func(a *account) { a.Inject(awssim.Fault{Action: describe, Code: "UnauthorizedOperation"}) },
		"silent":  func(a *account) { a.stall(describe, awssim.Before) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a := newAccount(t)
				first := a.ensureOne(t, newRequest(t, ""))
				breakSweep(a)
				a.restart()
				time.AfterFunc(3*time.Second, func() { assert.Equal(t, 2, a.Calls()[create]) })
				assert.Equal(t, first.ID, a.ensureOne(t, newRequest(t, "")).ID, "a template that already exists is a success")
				time.Sleep(4 * time.Second)
			})
		})
	}
}

func TestInvalidateForgetsOnlyItsClustersTemplate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		request := newRequest(t, "")
		name := a.ensureOne(t, request).Name
		a.green.Invalidate(name)
		a.blue.Invalidate("unknown")
		a.ensureOne(t, request)
		assert.Equal(t, 1, a.Calls()[create])

		require.NoError(t, a.RemoveLaunchTemplate(name))
		a.blue.Invalidate(name)
		a.ensureOne(t, request)
		assert.Equal(t, map[string]int{describe: 1, create: 2}, a.Calls())
	})
}

func BenchmarkWarmEnsure(b *testing.B) {
	a := newAccount(b)
	request := newRequest(b, "userData: '#!/bin/sh "+strings.Repeat("x", 2000)+"'")
	request.InstanceTypes = nil
	for i := range 60 {
		request.InstanceTypes = append(request.InstanceTypes, instanceType(fmt.Sprint("type", i), []string{"amd64", "arm64"}[i%2], int64(29+i%5)))
	}
	require.Len(b, a.ensure(b, request), 10)
	b.ReportAllocs()
	for b.Loop() {
		a.ensure(b, request)
	}
}

func TestAClusterCannotUseUpTheAccountsTemplates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		request := mixedRequest(t, "")
		request.InstanceTypes = nil
		for pods := range int64(1001) {
			request.InstanceTypes = append(request.InstanceTypes, instanceType(fmt.Sprint("type-", pods), "amd64", 10+pods))
		}
		_, err := a.manager.Cluster(request.Class.Cluster.Name).Ensure(t.Context(), request)
		require.Equal(t, providers.Throttled, providers.ReasonOf(err))
		require.ErrorContains(t, err, "may have 1000 launch templates")
		require.Empty(t, a.LaunchTemplates())
		require.Len(t, a.ensure(t, mixedRequest(t, "")), 3, "a refusal uses up nothing")
	})
}

func TestLaunchOutlivesAClusterThatWasNeverSwept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		a.manager.Forget("blue")

		templates, err := a.blue.Ensure(t.Context(), newRequest(t, ""))
		require.NoError(t, err)
		require.Len(t, templates, 1)
		require.Equal(t, []string{templates[0].Name}, a.names())
	})
}
