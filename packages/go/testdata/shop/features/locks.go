// Package features has one lock cycle through each library. A comment names the command that its line sends.
package features

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
)

const retry = 10 * time.Millisecond

type cycle func(ctx context.Context, client *redis.Client, key string, work func()) error

func withCommands(ctx context.Context, client *redis.Client, key string, work func()) error {
	for !client.SetNX(ctx, key, rand.Text(), time.Minute).Val() { // commands take
		time.Sleep(retry)
	}
	work()
	return client.Del(ctx, key).Err() // commands release
}

func withPipeline(ctx context.Context, client *redis.Client, key string, work func()) error {
	for ; ; time.Sleep(retry) {
		pipeline := client.Pipeline()
		// More than the client's buffer holds, and like a request.
		pipeline.Set(ctx, "other", "*1\r\n"+string(make([]byte, 100_000))+"\r\n*1\r\n", 0)
		taken := pipeline.SetNX(ctx, key, rand.Text(), time.Minute)
		if _, err := pipeline.Exec(ctx); err != nil { // pipeline take
			return err
		} else if taken.Val() {
			break
		}
	}
	work()
	transaction := client.TxPipeline()
	transaction.Del(ctx, key)
	_, err := transaction.Exec(ctx) // pipeline release
	return err
}

func withRedislock(ctx context.Context, client *redis.Client, key string, work func()) error {
	options := &redislock.Options{RetryStrategy: redislock.LinearBackoff(retry)}
	lock, err := redislock.Obtain(ctx, client, key, time.Minute, options) // redislock take
	if err != nil {
		return err
	}
	work()
	return lock.Release(ctx) // redislock release
}

func withRedsync(ctx context.Context, client *redis.Client, key string, work func()) error {
	mutex := redsync.New(goredis.NewPool(client)).
		NewMutex(key, redsync.WithExpiry(10*time.Minute), redsync.WithTries(10_000), redsync.WithRetryDelay(5*retry))
	if err := mutex.LockContext(ctx); err != nil { // redsync take
		return err
	}
	work()
	_, err := mutex.UnlockContext(ctx) // redsync release
	return err
}
