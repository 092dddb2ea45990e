package lockyard_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// shop is a fresh project outside the checkout, in which the tests run as a user's do.
type shop struct{ folder string }

func (s shop) run(command string) (output string, status int) {
	process := exec.Command("sh", "-c", command)
	// No test may be left with this.
	process.Dir, process.Env = s.folder, append(os.Environ(), "REDIS_URL=no yard was started")
	text, _ := process.CombinedOutput()
	return string(text), process.ProcessState.ExitCode()
}

// expect runs a command, and checks its status and that each pattern is in its output.
func (s shop) expect(t *testing.T, command string, status int, patterns ...string) string {
	t.Helper()
	output, got := s.run(command)
	if got != status {
		t.Fatalf("`%s` ended with %d, and not %d:\n%s", command, got, status, output)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(output) {
			t.Errorf("`%s` did not print %s:\n%s", command, pattern, output)
		}
	}
	return output
}

const compile = "go test -c -vet=off -ldflags=-w -o shop.test ."

func TestInAFreshProject(t *testing.T) {
	s := shop{filepath.Join(t.TempDir(), "shop")}
	shop{"."}.expect(t, fmt.Sprintf("./fresh-project '%s'", s.folder), 0)
	s.expect(t, "go vet ./... && "+compile, 0)
	source := strings.Split(s.expect(t, "cat shop.go", 0), "\n")
	line := func(comment string) int {
		return slices.IndexFunc(source, func(line string) bool { return strings.HasSuffix(line, comment) }) + 1
	}
	unlocks, writes := line("sell unlocks"), line("sell writes")

	t.Run("a lock bug fails the test that drew it", func(t *testing.T) {
		output := s.expect(t, "./shop.test -test.skip SharedYard", 1,
			`hazard unguarded-write on stock:7, in shop\.TestSellsOne`,
			fmt.Sprintf(`unlocked at shop\.go:%d\b.*, and written at shop\.go:%d\b`, unlocks, writes))
		if failed := regexp.MustCompile(`--- FAIL: \w+`).FindAllString(output, -1); len(failed) != 1 || failed[0] != "--- FAIL: TestSellsOne" {
			t.Errorf("the wrong tests failed:\n%s", output)
		}
		s.expect(t, "grep -c unguarded-write test-results/lockyard/shop.html", 0)
	})

	t.Run("a finding that no test was failed for fails the run", func(t *testing.T) {
		s.expect(t, "./shop.test -test.run SharedYard", 1, `unguarded-write on stock:1`, `FAIL: lockyard:`)
	})

	t.Run("under lockyard run there is one report", func(t *testing.T) {
		s.expect(t, "rm -r test-results; lockyard run --report all.json -- ./shop.test", 1, `--- FAIL: TestSellsOne`)
		s.expect(t, "test ! -e test-results && cat all.json", 0, `shop\.TestSellsOne`)
	})

	t.Run("under lockyard watch nothing is redirected", func(t *testing.T) {
		// A plain server stands for the real Redis. The bug's test passes, since no yard judges it.
		tests := "LOCKYARD_WATCH=1 ./shop.test -test.v -test.run 'SellsOne|SlowHolder'"
		s.expect(t, fmt.Sprintf(`lockyard run -- env -u LOCKYARD_RUN %s`, tests), 0,
			`--- PASS: TestSellsOne`, `--- SKIP: TestASlowHolder`)
	})

	t.Run("a server that cannot start says why", func(t *testing.T) {
		s.expect(t, "LOCKYARD=/no/such/binary ./shop.test", 1, `lockyard: .*/no/such/binary.*\$LOCKYARD`)
		s.expect(t, "LOCKYARD=false ./shop.test", 1, `false ended before it was ready`)
		s.expect(t, "LOCKYARD_OPTIONS='--nodez 5' ./shop.test", 1, `lockyard: .*nodez`)
	})

	t.Run("calls and clean-ups are known however the tests are written", func(t *testing.T) {
		s.expect(t, "go test -vet=off -ldflags=-w ./styles", 0)
	})

	t.Run("the mended suite passes", func(t *testing.T) {
		source[unlocks-1], source[writes-1] = source[writes-1], source[unlocks-1]
		if err := os.WriteFile(filepath.Join(s.folder, "shop.go"), []byte(strings.Join(source, "\n")), 0o644); err != nil {
			t.Fatal(err)
		}
		s.expect(t, compile+" && ./shop.test", 0)
	})

	t.Run("each library has its lines, and the yard its methods", func(t *testing.T) {
		s.expect(t, "go test -vet=off -ldflags=-w ./features", 0)
	})
}
