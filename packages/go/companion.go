package lockyard

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

const findingsStatus = 66

// companion is the process `lockyard companion`. It ends when its standard input closes, so it dies with us.
type companion struct {
	process *exec.Cmd
	input   io.Closer
	output  *bufio.Reader
	// watching is true under `lockyard watch`, where there is no server of ours.
	watching bool
	set      map[string]string
	unset    []string
	control  *control
}

func startCompanion(flags []string) (*companion, error) {
	binary := cmp.Or(os.Getenv("LOCKYARD"), "lockyard")
	process := exec.Command(binary, append([]string{"companion", "--quiet-if-unused"}, flags...)...)
	// Its standard error is not ours: `go test` waits for every process that holds that.
	input, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, fmt.Errorf("%w. Put the lockyard binary on the PATH, or its absolute path in $LOCKYARD", err)
	}
	c := &companion{process: process, input: input, output: bufio.NewReader(output), set: map[string]string{}}
	if err := c.readGreeting(); err != nil {
		_ = c.stop(io.Discard)
		return nil, err
	}
	if !c.watching {
		c.set[startedVariable] = "1"
		c.control = &control{address: c.set["LOCKYARD_CONTROL"], password: c.set["REDIS_PASSWORD"]}
	}
	return c, nil
}

func (c *companion) readGreeting() error {
	for {
		line, err := c.output.ReadString('\n')
		if err != nil {
			return fmt.Errorf("%s ended before it was ready", c.process.Path)
		}
		switch word, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); word {
		case "mode":
			c.watching = rest == "watch"
		case "set":
			name, value, _ := strings.Cut(rest, "=")
			c.set[name] = value
		case "unset":
			c.unset = append(c.unset, rest)
		case "error":
			return errors.New(rest)
		case "ready":
			return nil
		}
	}
}

// export points this process's environment at the server.
func (c *companion) export() (err error) {
	for name, value := range c.set {
		err = errors.Join(err, os.Setenv(name, value))
	}
	for _, name := range c.unset {
		err = errors.Join(err, os.Unsetenv(name))
	}
	return err
}

// stop ends the server, and copies its verdict. An error means that the run must fail.
func (c *companion) stop(verdict io.Writer) error {
	c.input.Close()
	_, copyErr := io.Copy(verdict, c.output)
	err := c.process.Wait()
	if c.process.ProcessState.ExitCode() == findingsStatus {
		return errors.New("the run has findings that no test was failed for")
	}
	return errors.Join(copyErr, err)
}
