package lockyard

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
)

// control is a connection for YARD.* commands. It is opened at the first, and is safe for concurrent use.
type control struct {
	address, password string

	mutex   sync.Mutex
	conn    net.Conn
	replies *bufio.Reader
}

// send gives the reply: a string, which is also how a number comes, or a []any.
func (c *control) send(words ...string) (any, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.conn == nil {
		conn, err := net.Dial("tcp", c.address)
		if err != nil {
			return nil, err
		}
		c.conn, c.replies = conn, bufio.NewReader(conn)
		if c.password != "" {
			if _, err := c.exchange("AUTH", c.password); err != nil {
				return nil, err
			}
		}
	}
	return c.exchange(words...)
}

func (c *control) exchange(words ...string) (reply any, err error) {
	if _, err = c.conn.Write(appendRequest(nil, words...)); err == nil {
		reply, err = readReply(c.replies)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", words[0], err)
	}
	return reply, nil
}

func (c *control) close() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.conn != nil {
		c.conn.Close()
	}
}

func appendRequest(out []byte, words ...string) []byte {
	out = append(strconv.AppendInt(append(out, '*'), int64(len(words)), 10), "\r\n"...)
	for _, word := range words {
		out = append(strconv.AppendInt(append(out, '$'), int64(len(word)), 10), "\r\n"...)
		out = append(append(out, word...), "\r\n"...)
	}
	return out
}

func readReply(replies *bufio.Reader) (any, error) {
	line, err := replies.ReadString('\n')
	if err != nil {
		return nil, err
	}
	kind, text := line[0], strings.TrimSuffix(line[1:], "\r\n")
	switch kind {
	case '+', ':':
		return text, nil
	case '-':
		return nil, errors.New(text)
	}
	size, err := strconv.Atoi(text)
	if err != nil || size < 0 {
		return nil, err
	}
	if kind == '$' {
		bulk := make([]byte, size+len("\r\n"))
		_, err := io.ReadFull(replies, bulk)
		return string(bulk[:size]), err
	}
	items := make([]any, size)
	for i := range items {
		if items[i], err = readReply(replies); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// texts gives the items of an array reply.
func texts(reply any) []string {
	items, _ := reply.([]any)
	out := make([]string, len(items))
	for i, item := range items {
		out[i] = fmt.Sprint(item)
	}
	return out
}
