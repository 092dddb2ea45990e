package lockyard

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const usualSenderBytes = 320

var (
	processID     = strconv.Itoa(os.Getpid())
	setUpFunction = regexp.MustCompile(`^(TestMain\b|[^.]+\.(Setup|TearDown))`)
)

// describeSender gives the YARD.FROM that says who is writing a command now.
func describeSender(yard *Yard) []byte {
	frames := withoutHooks(currentFrames())
	isTestGoroutine := yard != nil && yard.testGoroutineID != "" && isRunAs(frames, yard.t.Name())
	if site := describeSite(frames); site != nil {
		if isTestGoroutine {
			return from(yard.testGoroutineID, site)
		}
		return from(currentGoroutineID(), site)
	}
	if g := parseGoroutine(dump(false)); isRedsyncWorker(g) {
		return from(g.parent, describeSite(redsyncCaller(g)))
	}
	return appendRequest(nil, "YARD.FROM", "", "", "library", "", "", "0", "", "", libraryLine(frames))
}

// withoutHooks drops what a client or a lock library has called on the way to the socket. The user's code there, a
// go-redis hook or a wrapper of the client, passes every command on, and so did not ask for this one.
func withoutHooks(frames []*frame) []*frame {
	for at := len(frames) - 1; at > 0; at-- {
		if frames[at].callsHooks {
			return frames[at:]
		}
	}
	return frames
}

// testBody gives the function that this goroutine runs as a test or a subtest, or nil.
func testBody(frames []*frame) *frame {
	// Only runtime.goexit lies further out.
	if runner := len(frames) - 2; runner > 0 && frames[runner].function == "testing.tRunner" {
		return frames[runner-1]
	}
	return nil
}

// isRunAs tells whether this is the goroutine that `go test` started for that top-level test.
func isRunAs(frames []*frame, test string) bool {
	body := testBody(frames)
	return body != nil && body.name == test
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
	entry, library := frames[innermost-1], libraryLine(frames[:innermost])
	inCleanup := slices.ContainsFunc(frames, func(f *frame) bool { return f.function == "testing.(*common).runCleanup" })
	inServer := slices.ContainsFunc(frames, func(f *frame) bool { return f.function == "net/http.serverHandler.ServeHTTP" })
	body := testBody(frames)
	users := slices.DeleteFunc(frames, func(f *frame) bool { return !f.isUsers })

	// The test's own frames are the outermost, from this one on. A helper may have started a closure of the test.
	test := len(users)
	for test > 0 && users[test-1].inTestFile && !users[test-1].isTests && users[test-1] != body {
		test--
	}
	if test == 0 || !users[test-1].isTests {
		test = len(users)
	}
	for test > 0 && (users[test-1].isTests || users[test-1] == body) {
		test--
	}
	origin, call := "app", ""
	switch {
	case inCleanup && (test == 0 || isHelpersCleanup(users)):
		origin = "setup"
	case test == 0 && setUpFunction.MatchString(users[len(users)-1].name):
		origin = "setup"
	case test == 0:
		origin = "test"
	// In a server's or a worker's goroutine, nothing tells one request from the next.
	case test < len(users) && !inServer:
		call = describeCall(users, test)
	}
	site := users[0]
	methods := entry.name + " " + site.name
	words := []string{origin, call, project().relative(site.file), strconv.Itoa(site.line), site.name, methods}
	if len(users) > 1 {
		words[len(words)-1] += " " + users[1].name
	}
	further := ""
	if 0 < test && test < len(users) {
		further = users[test-1].name
	}
	if test > 1 {
		further += " " + strconv.Itoa(users[1].line) + " " + project().relative(users[1].file)
	}
	return append(words, further+library)
}

// libraryLine gives the innermost line of a library other than the client, as the end of `further`.
func libraryLine(frames []*frame) string {
	if at := slices.IndexFunc(frames, func(f *frame) bool { return f.library != "" }); at >= 0 {
		return "\n" + frames[at].library
	}
	return ""
}

// isHelpersCleanup tells whether a closure that a helper gave to t.Cleanup is working within its own file.
func isHelpersCleanup(users []*frame) bool {
	cleanup := users[len(users)-1]
	return strings.Contains(cleanup.name, ".func") &&
		!slices.ContainsFunc(users, func(f *frame) bool { return f.file != cleanup.file })
}

// describeCall names the outermost function of the application, and the lines of the tests that led to it. If all is in
// files of tests, the application is what the test calls.
func describeCall(users []*frame, test int) string {
	callers := test
	for callers > 0 && users[callers-1].inTestFile {
		callers--
	}
	if callers == 0 {
		callers = test
	}
	call := users[callers-1].name
	for _, caller := range users[callers:] {
		call += ":" + caller.name + ":" + strconv.Itoa(caller.line)
	}
	return call
}
