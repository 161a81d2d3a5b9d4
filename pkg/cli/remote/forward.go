package remote

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/httpstream"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// forward is kubectl port-forward for one connection. It opens no local port,
// which other users of the machine could reach.
func (i *Install) forward(ctx context.Context, to pod) (net.Conn, error) {
	type result struct {
		conn net.Conn
		err  error
	}
	// client-go's dialers take no context.
	done := make(chan result)
	go func() {
		conn, err := i.openTunnel(to)
		select {
		case done <- result{conn, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close()
			}
		}
	}()
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("forwarding a port to the pod %s: %w", to.name, ctx.Err())
	case opened := <-done:
		if opened.err != nil {
			needed := kube.Permission{Verb: "create", Resource: "pods/portforward", Name: to.name}
			return nil, i.cluster.Explain(ctx, opened.err, needed, Viewer.grant(i.Name, i.Namespace))
		}
		return opened.conn, nil
	}
}

func (i *Install) openTunnel(to pod) (net.Conn, error) {
	dialer, err := i.tunnelDialer(to)
	if err != nil {
		return nil, err
	}
	tunnel, _, err := dialer.Dial(portforward.PortForwardProtocolV1Name)
	if err != nil {
		return nil, err
	}
	conn, err := connectThrough(tunnel, to.port)
	if err != nil {
		_ = tunnel.Close()
	}
	return conn, err
}

// tunnelDialer tries WebSocket and then SPDY, as kubectl does: proxies pass one or the other.
func (i *Install) tunnelDialer(to pod) (httpstream.Dialer, error) {
	url := i.cluster.Client.CoreV1().RESTClient().Post().Namespace(i.Namespace).Resource("pods").Name(to.name).SubResource("portforward").URL()
	// The client's timeout for requests is not meant for a tunnel.
	url.RawQuery = ""
	overWebSocket, err := portforward.NewSPDYOverWebsocketDialer(url, i.cluster.Config)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(i.cluster.Config)
	if err != nil {
		return nil, err
	}
	overSPDY := spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	return portforward.NewFallbackDialer(overWebSocket, overSPDY, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}), nil
}

// connectThrough returns a connection to a port that ends the tunnel when it closes.
func connectThrough(tunnel httpstream.Connection, port int32) (net.Conn, error) {
	open := func(streamType string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, streamType)
		headers.Set(corev1.PortHeader, strconv.Itoa(int(port)))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return tunnel.CreateStream(headers)
	}
	failures, err := open(corev1.StreamTypeError)
	if err != nil {
		return nil, err
	}
	data, err := open(corev1.StreamTypeData)
	if err != nil {
		return nil, err
	}
	// A pipe has the deadlines that a stream lacks.
	near, far := net.Pipe()
	go func() {
		defer tunnel.Close()
		_, _ = io.Copy(data, far)
	}()
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, data)
	}()
	go func() {
		// The kubelet writes here if it cannot reach the port.
		if n, _ := io.Copy(io.Discard, io.LimitReader(failures, 1)); n > 0 {
			_ = far.Close()
		}
	}()
	return near, nil
}
