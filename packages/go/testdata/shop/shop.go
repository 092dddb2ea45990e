// Package shop is an application with a lock bug that its tests do not notice.
package shop

import (
	"context"
	"time"

	"github.com/bsm/redislock"
	"github.com/redis/go-redis/v9"
)

type Shop struct{ Redis *redis.Client }

func (s Shop) Sell(ctx context.Context, item string) {
	lock := must(redislock.Obtain(ctx, s.Redis, "lock:stock:"+item, time.Minute, waiting()))
	stock := must(s.Redis.Get(ctx, "stock:"+item).Int())
	check(lock.Release(ctx))                                 // sell unlocks
	check(s.Redis.Set(ctx, "stock:"+item, stock-1, 0).Err()) // sell writes
}

func (s Shop) Restock(ctx context.Context, item string) {
	lock := must(redislock.Obtain(ctx, s.Redis, "lock:stock:"+item, time.Minute, waiting()))
	defer lock.Release(ctx)
	stock, _ := s.Redis.Get(ctx, "stock:"+item).Int()
	check(s.Redis.Set(ctx, "stock:"+item, stock+1, 0).Err())
}

func waiting() *redislock.Options {
	return &redislock.Options{RetryStrategy: redislock.LinearBackoff(10 * time.Millisecond)}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
