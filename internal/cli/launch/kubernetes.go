package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"encoding/base64"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/config"
)

//go:embed *.yaml.tmpl
var manifestsSources embed.FS

var manifestsTemplates = template.Must(template.New("").Funcs(template.FuncMap{
	"quote":  strconv.Quote, // for the text that check lets through, this is YAML's quoting too
	"base64": base64.StdEncoding.EncodeToString,
	"indent": func(text string) string { return lineStart.ReplaceAllString(strings.TrimSpace(text), "    $0") },
}).ParseFS(manifestsSources, "*"))

var (
	lineStart    = regexp.MustCompile(`(?m)^.`)
	imagePattern = regexp.MustCompile(`^\w[\w.:/@-]*$`)
	notInName    = regexp.MustCompile(`[^a-z0-9]+`)
)

// These are compiled where they are used. Their counted repeats would cost every actor's process memory.
const (
	// A run's name starts those of its Service and its Jobs, which may have 63 characters.
	namePattern      = `^[a-z]([a-z0-9-]{0,53}[a-z0-9])?$`
	namespacePattern = `^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`
	classPattern     = `^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$`
)

const (
	defaultPort = "7100"
	secretPath  = "/etc/impala/secret/secret.pem" // where the template mounts it
)

// Kubernetes is a request for manifests, a set for each run.
type Kubernetes struct {
	Request
	Image        string
	Name         string // empty: a new one
	Namespace    string // empty: kubectl's
	StorageClass string // empty: the cluster's default
	Storage      int    // bytes; 0: enough for the checkpoints and the metrics
}

// manifests is what the template needs for one run.
type manifests struct {
	Name, Namespace, Image, StorageClass string
	AccessMode                           string
	StorageGiB, GraceSeconds             int
	Learner, Actor                       node
	ActorNodes, ActorFailures            int
	Peers                                int // further learners, each in a pod of its own
	LearnerFailures, PeerFailures        int
	Config                               string
	Port                                 string // empty: the learner does not listen
	Secret, Join                         []byte
}

// object is what the template needs for one of a run's objects or pods.
type object struct {
	manifests
	Part string
	Node node
}

// For returns the object of one part of the run.
func (m manifests) For(part string) object {
	nodes := map[string]node{"learner": m.Learner, "runs": m.Learner, "peers": m.Learner, "actors": m.Actor}
	return object{manifests: m, Part: part, Node: nodes[part]}
}

// Print writes the manifests of every run, or nothing.
func (k Kubernetes) Print(ctx context.Context, out io.Writer) error {
	if problems := append(k.check(), k.checkNames()...); len(problems) > 0 {
		return problems
	}
	c, err := k.load(":"+defaultPort, "")
	if err != nil {
		return err
	}
	size, err := k.size(ctx, c, 0)
	if err != nil {
		return err
	}
	stem := k.nameFor(c)
	var all strings.Builder
	for _, v := range k.variants(size) {
		m, err := k.manifests(size, v, v.name(stem))
		if err != nil {
			return err
		}
		if err := manifestsTemplates.ExecuteTemplate(&all, "manifests.yaml.tmpl", m); err != nil {
			return err
		}
	}
	_, err = io.WriteString(out, all.String())
	return err
}

func (k Kubernetes) nameFor(c *config.Config) string {
	// The random part keeps apart the launches of a shell's loop.
	fresh := strings.ToLower("impala-" + stamp(c.Env.Kind) + "-" + rand.Text()[:4])
	return cmp.Or(k.Name, notInName.ReplaceAllString(fresh, "-"))
}

func (k Kubernetes) checkNames() (problems config.Problems) {
	if !imagePattern.MatchString(k.Image) {
		problems = append(problems, refuse("--image", "must be an image such as registry.example.com/team/impala:v1, not %q", k.Image)...)
	}
	if k.Namespace != "" && !regexp.MustCompile(namespacePattern).MatchString(k.Namespace) {
		problems = append(problems, refuse("--namespace", "must be at most 63 lower-case letters, digits and inner hyphens, not %q", k.Namespace)...)
	}
	if k.StorageClass != "" && !regexp.MustCompile(classPattern).MatchString(k.StorageClass) {
		problems = append(problems, refuse("--storage-class", "must be lower-case letters, digits, and inner hyphens and dots, not %q", k.StorageClass)...)
	}
	return problems
}

// failuresEach is how often a pod may fail before its work is given up.
const failuresEach = 4

// basics returns the part of the manifests that a run and a sweep both have.
func (k Kubernetes) basics(name string, learner node, neededBytes int) (manifests, error) {
	if !regexp.MustCompile(namePattern).MatchString(name) {
		return manifests{}, refuse("--name", "must be at most 55 lower-case letters, digits and inner hyphens, with a letter first, not %q", name)
	}
	return manifests{
		Name: name, Namespace: k.Namespace, Image: k.Image, StorageClass: k.StorageClass, AccessMode: "ReadWriteOnce",
		StorageGiB: arena.CeilDiv(cmp.Or(k.Storage, neededBytes), 1<<30), GraceSeconds: int(k.Grace.Seconds()), Learner: learner,
	}, nil
}

func (k Kubernetes) manifests(size *sized, v variant, name string) (manifests, error) {
	m, err := k.basics(name, size.learner, storageBytes(size, 1))
	if err != nil {
		return m, err
	}
	m.Actor, m.ActorNodes, m.ActorFailures = size.actor, k.ActorNodes, failuresEach*k.ActorNodes
	// The failure of any learner's pod makes all the others fail too.
	m.Peers = size.learnerNodes - 1
	m.LearnerFailures = failuresEach*size.learnerNodes - 1
	m.PeerFailures = m.Peers * (m.LearnerFailures + 1)
	if cluster := &v.config.Cluster; cluster.Listen != "" {
		secret, err := join.NewSecret()
		if cluster.Secret != "" {
			secret, err = join.ReadSecret(cluster.Secret)
			if err != nil {
				return m, v.config.Problem("cluster.secret", err.Error())
			}
		}
		if err != nil {
			return m, err
		}
		// A pod's address is not known ahead, and a Service needs a fixed port.
		_, port, _ := net.SplitHostPort(cluster.Listen) // the config has checked it
		m.Port = cmp.Or(strings.TrimLeft(port, "0"), defaultPort)
		service := net.JoinHostPort(name+"-learner", m.Port)
		cluster.Listen = ":" + m.Port
		cluster.Advertise = cmp.Or(cluster.Advertise, service)
		cluster.Secret = secretPath
		m.Secret = secret.PEM
		m.Join = secret.File(service).JSON()
	}
	m.Config, err = v.config.RenderForCluster()
	return m, err
}

// storageBytes is room for the checkpoints that are kept, the best and one that is being written, twice over
// for what a resume sets aside, and for the metrics: a month of one run's, and about two days of each further run's.
func storageBytes(size *sized, runs int) int {
	const bytesPerParameter = 3 * 4 // a weight and Adam's two moments
	const monthBytes, furtherBytes = 1 << 30, 64 << 20
	policies := runs * max(size.config.Population.Size, 1)
	checkpoints := arena.Product(policies, 2, min(size.config.Checkpoint.Keep, arena.Huge)+2, size.parameters, bytesPerParameter)
	return arena.Sum(checkpoints, monthBytes, (policies-1)*furtherBytes)
}
