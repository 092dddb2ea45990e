package conformance

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
)

// nodes has a plain client for each node that the variable names.
func nodes(f fixture, variable string) (clients []*redis.Client) {
	for _, address := range addressesIn(variable) {
		clients = append(clients, f.dial(address))
	}
	return clients
}

func TestOnLockyardThreeNodes(t *testing.T) {
	story(t, threeNodes, "contending_workers_lose_no_increment", contention(redislockAcquirer))

	story(t, threeNodes, "locks_are_spread_over_every_node", func(f fixture) {
		var locks []*redislock.Lock
		for number := range 12 {
			lock, err := redislock.Obtain(f.ctx, f.client, fmt.Sprint(lockName, ":", number), longLease, nil)
			f.must(err)
			locks = append(locks, lock)
		}
		for _, node := range nodes(f, string(threeNodes)) {
			f.expect(node.DBSize(f.ctx).Val() > 0, "a node has no lock")
		}
		for _, lock := range locks {
			f.must(lock.Release(f.ctx))
		}
	})
}

func TestOnLockyardSentinel(t *testing.T) {
	story(t, sentinel, "a_replicated_lock_outlives_its_master", func(f fixture) {
		lookout := nodes(f, "SENTINEL_ADDRESSES")[0]
		master := func() string {
			address, err := lookout.Do(f.ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", os.Getenv("SENTINEL_MASTER")).Result()
			f.must(err)
			return fmt.Sprint(address)
		}
		holder, oldMaster := obtain(f, nil), master()
		f.control("YARD.NODE", "FAILOVER", 0)
		f.expect(master() != oldMaster, "the master did not move")
		// The notice of the failover makes go-redis close connections, perhaps one that is in use.
		f.eventually(func() bool { return f.client.Set(f.ctx, "probe", 1, 0).Err() == nil })
		_, err := redislock.Obtain(f.ctx, f.client, lockName, longLease, nil)
		f.expectError(err, redislock.ErrNotObtained)
		f.must(holder.Release(f.ctx))
		f.must(obtain(f, nil).Release(f.ctx))
	})
}

func redsyncOn(clients []*redis.Client) *redsync.Redsync {
	var pools []redsyncredis.Pool
	for _, client := range clients {
		pools = append(pools, goredis.NewPool(client))
	}
	return redsync.New(pools...)
}

func TestOnLockyardFiveNodes(t *testing.T) {
	story(t, fiveNodes, "contending_workers_lose_no_increment", func(f fixture) {
		five := redsyncOn(nodes(f, "REDLOCK_NODES"))
		contention(func(f fixture, lease time.Duration) (func() error, error) {
			mutex := newMutexOn(five, lease)
			return func() error {
				// It reports a node that a rival had, even when it succeeds.
				if released, err := mutex.Unlock(); !released {
					return granted(released, err)
				}
				return nil
			}, mutex.LockContext(f.ctx)
		})(f)
	})

	story(t, fiveNodes, "granted_with_two_killed_and_refused_with_three", func(f fixture) {
		clients := nodes(f, "REDLOCK_NODES")
		holder, rival := newMutexOn(redsyncOn(clients), longLease), newMutexOn(redsyncOn(clients), longLease)
		f.control("YARD.NODE", "KILL", 0)
		f.control("YARD.NODE", "KILL", 1)
		f.must(holder.TryLock())
		f.expect(rival.TryLock() != nil, "the rival was let in")
		// These two report the dead nodes even when they succeed.
		extended, _ := holder.Extend()
		released, _ := holder.Unlock()
		f.expect(extended && released, "the holder lost its majority")

		f.control("YARD.NODE", "KILL", 2)
		f.expect(rival.TryLock() != nil, "two nodes granted the lock")
		for _, node := range clients[3:] {
			f.expectError(node.Get(f.ctx, lockName).Err(), redis.Nil)
		}
	})
}
