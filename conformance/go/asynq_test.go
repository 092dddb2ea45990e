package conformance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

const asynqQueue = "default"

func TestAsynq(t *testing.T) {
	story(t, standalone, "tasks_finish_one_after_a_retry", func(f fixture) {
		succeeds, fails := enqueue(f, "succeeds"), enqueue(f, "fails")
		defer startAsynqWorker(f, func(task *asynq.Task, retries int) error {
			if task.Type() == "fails" && retries == 0 {
				return errors.New("the first attempt fails")
			}
			return nil
		}).Shutdown()
		f.expect(awaitCompleted(f, succeeds).Retried == 0, "a task that succeeded was retried")
		f.expect(awaitCompleted(f, fails).Retried == 1, "the task that failed was not retried once")

		queue, err := asynq.NewInspectorFromRedisClient(f.client).GetQueueInfo(asynqQueue)
		f.must(err)
		f.expect(queue.Completed == 2 && queue.MemoryUsage > 0, fmt.Sprintf("the queue is %+v", queue))
	})

	story(t, standalone, "a_crashed_workers_task_goes_to_the_next", func(f fixture) {
		if os.Getenv(doomedVariable) != "" {
			startAsynqWorker(f, func(*asynq.Task, int) error {
				return syscall.Kill(os.Getpid(), syscall.SIGKILL)
			})
			<-f.ctx.Done()
			f.Fatal("no task came")
		}
		id := enqueue(f, "crashes")
		doomed := doomedCopy(f)
		f.expect(doomed.Run() != nil && doomed.ProcessState.ExitCode() == -1, "the worker was not killed")

		// asynq times the lease by the client's clock, for a minute, so the test backdates it.
		ended := redis.ZAddArgs{XX: true, Ch: true, Members: []redis.Z{{Score: 1, Member: id}}}
		f.expect(f.client.ZAddArgs(f.ctx, "asynq:{default}:lease", ended).Val() == 1, "the task has no lease")
		defer startAsynqWorker(f, func(*asynq.Task, int) error { return nil }).Shutdown()
		task := awaitCompleted(f, id)
		f.expect(task.LastErr == asynq.ErrLeaseExpired.Error(), "the task's last error is "+task.LastErr)
	})
}

func enqueue(f fixture, kind string) (id string) {
	task := asynq.NewTask(kind, nil, asynq.Retention(time.Hour))
	queued, err := asynq.NewClientFromRedisClient(f.client).EnqueueContext(f.ctx, task)
	f.must(err)
	return queued.ID
}

func startAsynqWorker(f fixture, work func(task *asynq.Task, retries int) error) *asynq.Server {
	const soon = 20 * time.Millisecond
	worker := asynq.NewServerFromRedisClient(f.client, asynq.Config{
		Concurrency:              2,
		LogLevel:                 asynq.ErrorLevel,
		TaskCheckInterval:        soon,
		DelayedTaskCheckInterval: soon,
		RetryDelayFunc:           func(int, error, *asynq.Task) time.Duration { return soon },
	})
	f.must(worker.Start(asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error {
		retries, _ := asynq.GetRetryCount(ctx)
		return work(task, retries)
	})))
	return worker
}

func awaitCompleted(f fixture, id string) (task *asynq.TaskInfo) {
	inspector := asynq.NewInspectorFromRedisClient(f.client)
	f.eventually(func() bool {
		var err error
		task, err = inspector.GetTaskInfo(asynqQueue, id)
		f.must(err)
		return task.State == asynq.TaskStateCompleted
	})
	return task
}
