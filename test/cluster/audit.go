package cluster

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/fission-nsregistry/nsregistry/test/proc"
)

// The control plane's own requests and the administrator's are left out.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, userGroups: ["system:masters"]}
  - {level: Metadata, userGroups: ["system:authenticated"]}
`

// Writes returns the verbs that change something.
func Writes() []string { return []string{"create", "update", "patch", "delete", "deletecollection"} }

// Request is one entry of the audit log.
type Request struct {
	// Time is when the API server received it.
	Time                  time.Time
	User, Verb            string
	Resource, Subresource string
	// Namespace is the object's, or for a Namespace its own name.
	Namespace, Name string
	URI             string
	Code            int
}

func (r Request) String() string {
	return fmt.Sprintf("%s %s %s %s: %d", r.Time.Format("15:04:05.000"), r.Verb, r.URI, r.Name, r.Code)
}

// AuditQuery selects requests. An empty field matches all.
type AuditQuery struct {
	User      string
	Verbs     []string
	Resource  string
	Namespace string
	Since     time.Time
}

func (q AuditQuery) matches(r Request) bool {
	return (q.User == "" || q.User == r.User) &&
		(len(q.Verbs) == 0 || slices.Contains(q.Verbs, r.Verb)) &&
		(q.Resource == "" || q.Resource == r.Resource) &&
		(q.Namespace == "" || q.Namespace == r.Namespace) &&
		!r.Time.Before(q.Since)
}

// Audit returns the answered requests that match, refused ones too, but none of
// the administrator's. A watch appears once it is open.
func (c *Cluster) Audit(query AuditQuery) ([]Request, error) {
	c.audit.mu.Lock()
	defer c.audit.mu.Unlock()
	if err := c.audit.catchUp(); err != nil {
		return nil, fmt.Errorf("read the audit log: %w", err)
	}
	var found []Request
	for _, request := range c.audit.requests {
		if query.matches(request) {
			found = append(found, request)
		}
	}
	return found, nil
}

type auditLog struct {
	path string

	mu       sync.Mutex
	offset   int64
	requests []Request
}

func (a *auditLog) configure(group *proc.Group, flags *envtest.Arguments) error {
	policy, err := group.WriteFile("audit-policy.yaml", []byte(auditPolicy))
	a.path = group.Path("audit.log")
	flags.Set("audit-policy-file", policy).Set("audit-log-path", a.path).Set("audit-log-maxsize", "100000")
	return err
}

func (a *auditLog) catchUp() error {
	if a.path == "" {
		return errors.New("the cluster was started without one")
	}
	file, err := os.Open(a.path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Seek(a.offset, io.SeekStart); err != nil {
		return err
	}
	for reader := bufio.NewReader(file); ; {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		a.offset += int64(len(line))
		if err := a.add(line); err != nil {
			return err
		}
	}
}

func (a *auditLog) add(line []byte) error {
	var event struct {
		Stage, Verb, RequestURI  string
		RequestReceivedTimestamp time.Time
		User                     struct{ Username string }
		ObjectRef                struct{ Resource, Subresource, Namespace, Name string }
		ResponseStatus           struct{ Code int }
	}
	if err := json.Unmarshal(line, &event); err != nil {
		return err
	}
	if event.Verb == "watch" && event.Stage != "ResponseStarted" {
		return nil
	}
	a.requests = append(a.requests, Request{
		Time: event.RequestReceivedTimestamp, User: event.User.Username, Verb: event.Verb,
		Resource: event.ObjectRef.Resource, Subresource: event.ObjectRef.Subresource,
		Namespace: event.ObjectRef.Namespace, Name: event.ObjectRef.Name,
		URI: event.RequestURI, Code: event.ResponseStatus.Code,
	})
	return nil
}
