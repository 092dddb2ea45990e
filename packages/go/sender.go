package lockyard

import (
	"os"
	"regexp"
	"slices"
	"strconv"
)

const usualSenderBytes = 320

var (
	processID     = strconv.Itoa(os.Getpid())
	setUpFunction = regexp.MustCompile(`^(TestMain\b|\w+\.(Setup|TearDown))`)
)

// describeSender gives the YARD.FROM that says who is writing a command now.
func describeSender(yard *Yard) []byte {
	frames := currentFrames()
	isTestGoroutine := yard != nil && yard.testGoroutineID != "" && isRunAs(frames, yard.t.Name())
	if site := describeSite(frames); site != nil {
		if isTestGoroutine {
			return from(yard.testGoroutineID, site)
		}
		return from(currentGoroutineID(), site)
	}
	if g := parseGoroutine(dump(false)); isRedsyncWorker(g) {
		return from(g.parent, describeSite(redsyncCaller(g).frames))
	}
	return appendRequest(nil, "YARD.FROM", "", "", "library", "", "", "0", "", "")
}

// isRunAs tells whether this is the goroutine that `go test` started for that top-level test.
func isRunAs(frames []*frame, test string) bool {
	// Only runtime.goexit lies further out.
	runner := len(frames) - 2
	return runner > 0 && frames[runner].function == "testing.tRunner" && frames[runner-1].name == test
}

func from(goroutineID string, site []string) []byte {
	words := []string{"YARD.FROM", processID + ":" + goroutineID, "goroutine-" + goroutineID}
	return appendRequest(make([]byte, 0, usualSenderBytes), append(words, site...)...)
}

// describeSite gives the words of YARD.FROM from `origin` on, or nil if no frame is the user's.
func describeSite(frames []*frame) []string {
	innermost := slices.IndexFunc(frames, func(f *frame) bool { return f.isUsers })
	if innermost < 1 {
		return nil
	}
	entry := frames[innermost-1]
	inCleanup := slices.ContainsFunc(frames, func(f *frame) bool { return f.function == "testing.(*common).runCleanup" })
	users := slices.DeleteFunc(frames, func(f *frame) bool { return !f.isUsers })

	// The test's own frames are the outermost, from this one on.
	test := len(users)
	for test > 0 && users[test-1].isTests {
		test--
	}
	origin, call := "app", ""
	switch {
	case test == 0 && (inCleanup || setUpFunction.MatchString(users[len(users)-1].name)):
		origin = "setup"
	case test == 0:
		origin = "test"
	// With no test below, as in a server's goroutine, nothing tells one request from the next.
	case test < len(users):
		call = users[test].name + ":" + strconv.Itoa(users[test].line) + ":" + users[test-1].name
	}
	site := users[0]
	methods := entry.name + " " + site.name
	words := []string{origin, call, project().relative(site.file), strconv.Itoa(site.line), site.name, methods}
	if len(users) > 1 {
		words[len(words)-1] += " " + users[1].name
	}
	if test > 1 {
		words = append(words, project().relative(users[1].file), strconv.Itoa(users[1].line))
	}
	return words
}
