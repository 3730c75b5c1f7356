// This MCP server serves the tests on stdio or, given an argument, on a loopback port whose URL it prints.
package main

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type result = mcp.CallToolResult

func text(s string) *result { return &result{Content: []mcp.Content{&mcp.TextContent{Text: s}}} }

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	add := func(name string, run func(ctx context.Context, args string) *result) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}},
			func(ctx context.Context, r *mcp.CallToolRequest) (*result, error) {
				return run(ctx, string(r.Params.Arguments)), nil
			})
	}
	answer := func(name string, r *result) { add(name, func(context.Context, string) *result { return r }) }

	add("echo", func(_ context.Context, args string) *result { return text("got " + args) })
	answer("odd.name", text("odd"))
	answer("big", text("first"+strings.Repeat("x", 2<<20)+"last"))
	answer("refuse", &result{IsError: true, Content: text("no such row").Content})
	answer("env", text(fmt.Sprintf("key of %d bytes, extra=%s", len(os.Getenv("OPENAI_API_KEY")), os.Getenv("EXTRA"))))
	var plot bytes.Buffer
	_ = png.Encode(&plot, image.NewGray(image.Rect(0, 0, 7, 5)))
	answer("plot", &result{Content: []mcp.Content{&mcp.ImageContent{MIMEType: "image/png", Data: plot.Bytes()}}})
	answer("mixed", &result{StructuredContent: map[string]int{"rows": 3}, Content: []mcp.Content{
		&mcp.ImageContent{MIMEType: "image/png", Data: make([]byte, 5000)},
		&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "test://note", Text: "a note"}},
	}})
	add("die", func(context.Context, string) *result {
		log.Fatal("out of cheese")
		return nil
	})
	add("rubbish", func(context.Context, string) *result {
		fmt.Println("<html>")
		return text("late")
	})
	// The file "hanging" names this process and a child that does not watch its input.
	add("hang", func(ctx context.Context, _ string) *result {
		_ = exec.CommandContext(ctx, "sh", "-c", "echo $PPID $$ >pids; mv pids hanging; exec sleep 600").Run()
		return text("late")
	})

	if len(os.Args) == 1 {
		_ = server.Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s/mcp\n", listener.Addr())
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+os.Args[1] {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	})))
}
