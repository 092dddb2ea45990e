package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

// An acquirer waits for the lock, and returns the way to release it.
type acquirer func(f fixture, lease time.Duration) (release func() error, err error)

// sharedStories are those that read the same with every library.
func sharedStories(t *testing.T, acquire acquirer) {
	story(t, standalone, "contending_workers_lose_no_increment", contention(acquire))
	story(t, cluster, "contending_workers_lose_no_increment_on_a_cluster", contention(acquire))
	story(t, standalone, "a_killed_holders_lock_is_free_when_its_lease_ends", recovery(acquire))
}

func contention(acquire acquirer) func(fixture) {
	const workers, rounds = 6, 10
	increment := func(f fixture) error {
		release, err := acquire(f, longLease)
		if err != nil {
			return err
		}
		count, err := f.client.Get(f.ctx, "counter").Int()
		if err == nil {
			time.Sleep(time.Millisecond)
			err = f.client.Set(f.ctx, "counter", count+1, 0).Err()
		}
		return errors.Join(err, release())
	}
	return func(f fixture) {
		f.must(f.client.Set(f.ctx, "counter", 0, 0).Err())
		results := make(chan error)
		for range workers {
			go func() {
				var err error
				for round := 0; round < rounds && err == nil; round++ {
					err = increment(f)
				}
				results <- err
			}()
		}
		var failures error
		for range workers {
			failures = errors.Join(failures, <-results)
		}
		f.must(failures)
		count, err := f.client.Get(f.ctx, "counter").Int()
		f.must(err)
		f.expect(count == workers*rounds, fmt.Sprint("the counter reached ", count))
	}
}

// Set in a copy of this program that runs one test only as far as taking the lock, or a task.
const doomedVariable = "DOOMED_HOLDER"

// The killed holder's lease is waited out for this long.
const waited = 500 * time.Millisecond

// Where the clock can skip the rest the lease is longer, so that no stall of the machine ends it
// before the kill and changes what the auditor sees.
func shortLease() time.Duration {
	if onLockyard {
		return 20 * time.Second
	}
	return waited
}

func recovery(acquire acquirer) func(fixture) {
	return func(f fixture) {
		if os.Getenv(doomedVariable) != "" {
			holdUntilKilled(f, acquire)
		}
		f.expectFindings("leaked-lock")
		began := killHolder(f)
		f.control("YARD.CLOCK", "ADVANCE", (shortLease() - waited).Milliseconds())
		release, err := acquire(f, longLease)
		f.must(err)
		// Leases count whole milliseconds.
		f.expect(time.Since(began) >= waited-time.Millisecond, "the lease was cut short")
		f.must(release())
	}
}

func holdUntilKilled(f fixture, acquire acquirer) {
	began := time.Now()
	// A try that a busy machine makes slower than the lease fails, and may wait for good.
	f.eventually(func() bool {
		attempt := f
		ctx, cancel := context.WithTimeout(f.ctx, 10*shortLease())
		f.Cleanup(cancel)
		attempt.ctx = ctx
		_, err := acquire(attempt, shortLease())
		return err == nil
	})
	fmt.Println(began.UnixMilli())
	time.Sleep(patience)
	f.Fatal("the holder was not killed")
}

// killHolder returns when the killed process had begun to take the lock.
func killHolder(f fixture) time.Time {
	holder := doomedCopy(f)
	output, err := holder.StdoutPipe()
	f.must(err)
	f.must(holder.Start())
	defer holder.Wait()
	var beganMs int64
	if _, err := fmt.Fscanln(output, &beganMs); err != nil {
		said, _ := io.ReadAll(output)
		f.Fatalf("the holder never got the lock: %s", said)
	}
	f.must(holder.Process.Kill())
	return time.UnixMilli(beganMs)
}

// doomedCopy is this program, set to run only the current test as the process that dies.
func doomedCopy(f fixture) *exec.Cmd {
	thisTest := "^" + strings.ReplaceAll(regexp.QuoteMeta(f.Name()), "/", "$/^") + "$"
	process := exec.CommandContext(f.ctx, os.Args[0], "-test.run", thisTest)
	process.Env = append(os.Environ(), doomedVariable+"=1")
	process.Stderr = os.Stderr
	return process
}
