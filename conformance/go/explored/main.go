// Sells one item under the lock of the library that its argument names, for `lockyard explore`.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"
)

const (
	lockName = "lock:stock:7"
	stock    = "stock:7"
	lease    = time.Minute
)

var (
	background = context.Background()
	address    = os.Getenv("REDIS_HOST") + ":" + os.Getenv("REDIS_PORT")
	client     = redis.NewClient(&redis.Options{Addr: address})
)

// sell stops if renew fails, which it calls between its read and its write.
func sell(ctx context.Context, renew func() error) error {
	left, err := client.Get(ctx, stock).Int()
	if err != nil {
		return err
	}
	if err := renew(); err != nil {
		return err
	}
	return client.Set(ctx, stock, left-1, 0).Err()
}

func withRedsync() error {
	locks := redsync.New(goredis.NewPool(client))
	mutex := locks.NewMutex(lockName, redsync.WithExpiry(lease), redsync.WithTries(3))
	if err := mutex.Lock(); err != nil {
		return err
	}
	defer mutex.Unlock()
	return sell(background, func() error {
		if isHeld, err := mutex.Extend(); !isHeld {
			return errors.Join(errors.New("the lock was lost"), err)
		}
		return nil
	})
}

func withRedislock() error {
	lock, err := redislock.Obtain(background, client, lockName, lease, nil)
	if err != nil {
		return err
	}
	defer lock.Release(background)
	return sell(background, func() error { return lock.Refresh(background, lease, nil) })
}

func withRueidislock() error {
	option := rueidis.ClientOption{InitAddress: []string{address}}
	locker, err := rueidislock.NewLocker(rueidislock.LockerOption{ClientOption: option, KeyMajority: 1})
	if err != nil {
		return err
	}
	defer locker.Close()
	held, cancel, err := locker.TryWithContext(background, lockName)
	if err != nil {
		return err
	}
	defer cancel()
	return sell(held, held.Err)
}

func main() {
	libraries := map[string]func() error{
		"redsync":     withRedsync,
		"redislock":   withRedislock,
		"rueidislock": withRueidislock,
	}
	client.Set(background, stock, 5, 0)
	if err := libraries[os.Args[1]](); err != nil {
		log.Fatal(err)
	}
}
