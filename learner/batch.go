package learner

import "github.com/impala/impala/internal/rollout/trajectory"

// Rewards says what is learned from an env's rewards. Reported returns stay the env's own.
type Rewards struct {
	Scale float64
	Clip  float64 // of the scaled reward; 0: none
}

// transform writes the slot's training rewards.
func (r Rewards) transform(slot trajectory.Slot) {
	transformed := slot.TrainingRewards()
	for t, reward := range slot.Rewards() {
		scaled := r.Scale * float64(reward)
		if r.Clip > 0 {
			scaled = max(-r.Clip, min(scaled, r.Clip))
		}
		transformed[t] = float32(scaled)
	}
}

// getBatch returns the fresh trajectories, which get their training rewards here, and then those that
// are replayed.
func (l *Learner) getBatch(pool []byte, u *Update) ([]trajectory.Sequence, error) {
	layout := l.options.Layout
	batch := l.batch[:0]
	for _, index := range l.fresh {
		slot := layout.Slot(pool, int(index))
		l.options.Rewards.transform(slot)
		batch = append(batch, slot.Sequence())
	}
	u.Batch = batch
	for _, index := range l.replay.sample(l.random.Rand) {
		batch = append(batch, layout.Slot(pool, int(index)).Sequence())
	}
	return batch, l.addBonuses(u)
}

// addBonuses counts the visits of the whole group's fresh trajectories, in their order, so that every learner keeps
// the same table. Each writes its own keys among zeros, and the sum then has everybody's.
func (l *Learner) addBonuses(u *Update) error {
	share := l.options.Share
	keysOf := func(first, trajectories int) []float64 {
		each := len(l.visitKeys) / share.All
		return l.visitKeys[first*each:][:trajectories*each]
	}
	if len(l.visitKeys) > 0 {
		clear(l.visitKeys)
		for i, sequence := range u.Batch {
			l.Bonus.Keys(keysOf(share.First+i, 1), sequence.Slot)
		}
		if err := l.peers.sum(l.visitKeys); err != nil {
			return err
		}
	}
	l.Bonus.Count(keysOf(0, share.First))
	for i, sequence := range u.Batch {
		u.Bonus += l.Bonus.Add(sequence.Slot, keysOf(share.First+i, 1))
	}
	after := share.First + len(u.Batch)
	l.Bonus.Count(keysOf(after, share.All-after))
	return nil
}
