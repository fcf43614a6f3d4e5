package karpenter

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/client/rollout/internal/pool"
	"sawmill.dev/sawmill/client/rollout/internal/record"
	"sawmill.dev/sawmill/internal/storedclass"
)

const (
	// trialLabel is on trial claims, with the pool's name. It is also the key of their taint.
	trialLabel = "sawmill.dev/trial"
	// launchPatience is how long a trial's launch may keep failing. A claim without a machine halts
	// all of its cluster's provisioning.
	launchPatience = 20 * time.Second
)

// configuration names what the pool would launch now.
func (v view) configuration() string {
	sum := sha256.New()
	fmt.Fprint(sum, v.nodePool.Hash(), v.class.GetUID(), v.class.GetGeneration())
	for _, r := range v.nodePool.Spec.Template.Spec.Requirements {
		fmt.Fprint(sum, r.Key, r.Operator, r.Values)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:4])
}

// prove holds the pool, and launches one machine of its configuration. A machine that fails stays for inspection.
func (b Backend) prove(ctx context.Context, job pool.Job, v view) (record.Record, error) {
	if err := b.setBudgets(ctx, b.Pool, held); err != nil {
		return record.Record{}, err
	}
	claim, configuration := v.trialClaim(), v.configuration()
	if err := b.removeTrials(ctx, job, claim.Name); err != nil {
		return record.Record{}, err
	}
	r, err := job.Hold.Renew(ctx)
	if err != nil {
		return r, err
	}
	// Karpenter deletes a claim that fails, and a second one would only fail again.
	if r.Tried != configuration {
		job.Report.Sayf("launching the trial claim %s", claim.Name)
		if err := b.Kube.Create(ctx, claim); client.IgnoreAlreadyExists(err) != nil {
			return r, fmt.Errorf("creating the trial claim: %w", err)
		}
		if r, err = job.Hold.Update(ctx, func(r *record.Record) { r.Tried = configuration }); err != nil {
			return r, err
		}
	}
	if err := b.awaitTrial(ctx, job, claim); err != nil {
		if _, stopped := errors.AsType[*pool.StoppedError](err); stopped && claim.Status.ProviderID == "" {
			_, undeleted := b.deleteTrials(ctx, "")
			err = errors.Join(err, undeleted)
		}
		return r, err
	}
	job.Report.Sayf("the trial node is Ready")
	return job.Hold.Update(ctx, func(r *record.Record) { r.Proven, r.Tried = configuration, "" })
}

func (b Backend) awaitTrial(ctx context.Context, job pool.Job, claim *karpv1.NodeClaim) error {
	var last string
	sound := time.Now()
	return job.Await(ctx, job.Settings.NodeTimeout, "the trial node", func() (string, error) {
		// Whatever syncs the NodePool from a repository may have put the budgets back.
		if err := b.setBudgets(ctx, b.Pool, held); err != nil {
			return "", err
		}
		err := b.Kube.Get(ctx, client.ObjectKeyFromObject(claim), claim)
		if apierrors.IsNotFound(err) || err == nil && claim.DeletionTimestamp != nil {
			return "", pool.Stoppedf("the trial claim %s was deleted before its node was Ready: %s", claim.Name, b.obituary(ctx, claim, last))
		}
		if err != nil {
			return "", fmt.Errorf("reading the trial claim: %w", err)
		}
		if failure := complaint(claim, karpv1.ConditionTypeLaunched); failure == "" || claim.Status.ProviderID != "" {
			sound = time.Now()
		} else if time.Since(sound) >= launchPatience {
			return "", pool.Stoppedf("the trial claim %s cannot launch: %s", claim.Name, failure)
		}
		registered, err := pool.ListRegistered(ctx, b.Kube)
		switch node := join(registered, claim); {
		case node.Ready:
			return "", err
		case node.ProviderID == "":
			last = fmt.Sprintf("claim %s: %s", claim.Name, node.Unready)
		default:
			last = fmt.Sprintf("machine %s of claim %s: %s", node.ProviderID, claim.Name, node.Unready)
		}
		return last, err
	})
}

// obituary adds a claim's warnings to what was last seen of it: only they tell of a lack of capacity.
func (b Backend) obituary(ctx context.Context, claim *karpv1.NodeClaim, last string) string {
	var causes []string
	if last != "" {
		causes = append(causes, last)
	}
	var events corev1.EventList
	if b.Kube.List(ctx, &events, client.InNamespace(metav1.NamespaceDefault), client.MatchingFields{"involvedObject.name": claim.Name}) == nil {
		for _, event := range events.Items {
			if event.Type == corev1.EventTypeWarning && (claim.UID == "" || event.InvolvedObject.UID == claim.UID) {
				causes = append(causes, event.Message)
			}
		}
	}
	if len(causes) == 0 {
		return "the shim's log has the cause"
	}
	return strings.Join(causes, "; ")
}

// trialClaim is the pool's template, sized like one of the nodes that it is to replace.
// It keeps that node's architecture if it can, to try the image that the replacements are likely to get.
func (v view) trialClaim() *karpv1.NodeClaim {
	claim := v.nodePool.DeepCopy().Spec.Template.ToNodeClaim()
	claim.Name = v.Name + "-trial-" + v.configuration()
	ref := claim.Spec.NodeClassRef
	labels := map[string]string{trialLabel: v.Name, karpv1.NodeClassLabelKey(ref.GroupKind()): ref.Name}
	// A static pool would count the claim among its replicas, and remove a node to make up for it.
	if v.nodePool.Spec.Replicas == nil {
		labels[karpv1.NodePoolLabelKey] = v.Name
	}
	maps.Copy(labels, claim.Labels)
	claim.Labels = labels
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, karpv1.DoNotDisruptAnnotationKey, "true")
	// A stricter taint could keep off the DaemonSets that a node needs to become Ready.
	claim.Spec.Taints = append(claim.Spec.Taints, corev1.Taint{Key: trialLabel, Effect: corev1.TaintEffectPreferNoSchedule})
	for _, node := range v.Outdated() {
		if model := v.claims[node.Claim]; node.Ready && meetsRequirements(v.nodePool, model) {
			claim.Spec.Resources = model.Spec.Resources
			if arch := model.Labels[corev1.LabelArchStable]; arch != "" && storedclass.Boots(v.class, arch) {
				claim.Spec.Requirements = append(claim.Spec.Requirements,
					karpv1.NodeSelectorRequirementWithMinValues{Key: corev1.LabelArchStable, Operator: corev1.NodeSelectorOpIn, Values: []string{arch}})
			}
			break
		}
	}
	return claim
}

// endTrial lets go of what waited for the trial. The claim's end is not awaited.
func (b Backend) endTrial(ctx context.Context) error {
	if _, err := b.deleteTrials(ctx, ""); err != nil {
		return err
	}
	return b.releaseSiblings(ctx)
}

// removeTrials deletes the pool's trial claims but one, and waits until they are gone.
func (b Backend) removeTrials(ctx context.Context, job pool.Job, keep string) error {
	return job.Await(ctx, job.Settings.NodeTimeout, "the end of a trial claim", func() (string, error) {
		left, err := b.deleteTrials(ctx, keep)
		return strings.Join(left, ", "), err
	})
}

// deleteTrials returns the claims that it found. It spares keep, unless that is being deleted already.
func (b Backend) deleteTrials(ctx context.Context, keep string) ([]string, error) {
	var claims karpv1.NodeClaimList
	if err := b.Kube.List(ctx, &claims, client.MatchingLabels{trialLabel: b.Pool}); err != nil {
		return nil, fmt.Errorf("listing trial claims: %w", err)
	}
	var found []string
	for _, claim := range slices.DeleteFunc(claims.Items, func(c karpv1.NodeClaim) bool { return c.Name == keep && c.DeletionTimestamp == nil }) {
		if err := b.deleteClaim(ctx, &claim); err != nil {
			return nil, err
		}
		found = append(found, claim.Name)
	}
	return found, nil
}

func (b Backend) deleteClaim(ctx context.Context, claim *karpv1.NodeClaim) error {
	if claim.DeletionTimestamp != nil {
		return nil
	}
	if err := b.Kube.Delete(ctx, claim, client.Preconditions{UID: &claim.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting NodeClaim %s: %w", claim.Name, err)
	}
	return nil
}
