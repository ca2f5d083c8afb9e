package launch_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/proc/child"
	"github.com/impala/impala/internal/testkit"
)

const kubeconfig = `
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:%d", certificate-authority: certificates/apiserver.crt}}]
users: [{name: test, user: {token: %s}}]
`

// gateFile would end a YAML document, if it could.
const gateFile = awkward + "\n---\n\u2028: x"

// server is a real Kubernetes API server on loopback. It has no nodes, so it runs no pods.
type server struct {
	*site
	bin string
}

func startKubernetes(t *testing.T) server {
	tools, _ := testkit.Tools()
	bin := filepath.Join(tools, "kubernetes", "bin")
	if _, err := os.Stat(filepath.Join(bin, "kube-apiserver")); err != nil {
		testkit.Lacking(t, "the API server that `make kubernetes-tools` installs")
	}
	s := server{site: newSite(t), bin: bin}
	s.env = append(s.env, "KUBECONFIG="+s.path("kubeconfig"))
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testkit.Must(t, err)
	port, token := freePort(t), rand.Text()
	write(t, s.path("accounts.key"), string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	write(t, s.path("tokens.csv"), token+",test,1,system:masters\n")
	write(t, s.path("kubeconfig"), fmt.Sprintf(kubeconfig, port, token))
	write(t, s.path("gate.hcl"), gateConfig)

	etcd, peer := fmt.Sprint("http://127.0.0.1:", freePort(t)), fmt.Sprint("http://127.0.0.1:", freePort(t))
	s.serve(filepath.Join(bin, "etcd"), "--data-dir=etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	s.serve(filepath.Join(bin, "kube-apiserver"), "--etcd-servers="+etcd, "--cert-dir=certificates", "--token-auth-file=tokens.csv",
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", fmt.Sprint("--secure-port=", port), "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.0.0.0/24", "--service-account-issuer=test",
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key")
	await(t, "the API server", func() bool {
		ready, _ := s.try(s.kubectl(), "get", "--raw=/readyz")
		return ready == "ok"
	})
	// The namespace warns of any pod that the strictest of the security standards would refuse.
	s.run(s.kubectl(), "create", "namespace", "lab")
	s.run(s.kubectl(), "label", "namespace", "lab", "pod-security.kubernetes.io/warn=restricted")
	return s
}

func (s server) kubectl() string { return filepath.Join(s.bin, "kubectl") }

// print writes manifests, and returns the arguments with which kubectl applies them.
func (s server) print(args ...string) []string {
	launch := []string{"launch", "kubernetes", "-c", "gate.hcl", "--set", "env.file=" + gateFile, "--namespace", "lab"}
	write(s.t, s.path("run.yaml"), s.run("impala", append(launch, args...)...))
	return []string{"apply", "--validate=strict", "--warnings-as-errors", "--filename=run.yaml", "--output=name"}
}

func (s server) get(object, path string) string {
	return s.run(s.kubectl(), "get", "--namespace=lab", object, "--output=jsonpath={"+path+"}")
}

func (s server) decode(object, path string, into any) {
	testkit.Must(s.t, json.Unmarshal([]byte(s.get(object, path)), into))
}

// stage writes a Job's ConfigMaps and Secrets where its container would find them, but under a
// root of its own. It returns that root, and the container's arguments with their paths under it.
func (s server) stage(job string) (root string, args []string) {
	var pod struct {
		Containers []struct {
			Args         []string
			VolumeMounts []struct{ Name, MountPath string }
		}
		Volumes []struct {
			Name      string
			ConfigMap struct{ Name string }
			Secret    struct {
				SecretName string
				Items      []struct{ Key, Path string }
			}
			PersistentVolumeClaim struct{ ClaimName string }
		}
	}
	s.decode("job/"+job, ".spec.template.spec", &pod)
	root, args = s.path(job), pod.Containers[0].Args
	mounts := map[string]string{}
	for _, mount := range pod.Containers[0].VolumeMounts {
		mounts[mount.Name] = root + mount.MountPath
	}
	for _, v := range pod.Volumes {
		switch {
		case v.ConfigMap.Name != "":
			var files map[string]string
			s.decode("configmap/"+v.ConfigMap.Name, ".data", &files)
			for name, text := range files {
				write(s.t, filepath.Join(mounts[v.Name], name), strings.ReplaceAll(text, `"/etc/`, `"`+root+"/etc/"))
			}
		case v.Secret.SecretName != "":
			var files map[string][]byte
			s.decode("secret/"+v.Secret.SecretName, ".data", &files)
			for _, item := range v.Secret.Items {
				write(s.t, filepath.Join(mounts[v.Name], item.Path), string(files[item.Key]))
			}
		default:
			s.get("pvc/"+v.PersistentVolumeClaim.ClaimName, ".spec") // it must be there
		}
	}
	for i, arg := range args {
		if filepath.IsAbs(arg) {
			args[i] = root + arg
		}
	}
	return root, args
}

func TestKubernetes(t *testing.T) {
	t.Parallel()
	s := startKubernetes(t)
	expect := func(what, got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("%s: got %s, want %s", what, got, want)
		}
	}

	// The longest name, a GPU, two seeds, and values that YAML would take for a number and a boolean.
	long := strings.Repeat("n", 48)
	made := s.run(s.kubectl(), s.print("--name", long, "--seeds", "1,2", "--gpus", "1", "--actor-nodes", "3", "--actor-cpus", "8",
		"--image", "123", "--storage-class", "true", "--storage", "20GiB", "--grace", "5m")...)
	expect("objects", fmt.Sprint(len(strings.Fields(made))), "12")
	const pod = ".spec.template.spec"
	learner, actors := "job/"+long+"-seed-2-learner", "job/"+long+"-seed-2-actors"
	const limits = pod + ".containers[0].resources.limits"
	write(t, s.path("planned.hcl"), s.get("configmap/"+long+"-seed-2-config", `.data.config\.hcl`))
	var plan struct {
		HostBytes int `json:"host_bytes"`
	}
	testkit.Must(t, json.Unmarshal([]byte(s.run("impala", "plan", "-c", "planned.hcl", "--json")), &plan))
	memory := arena.Align(plan.HostBytes*5/4+256<<20, 64<<20) >> 20
	expect("the learner's limits", s.get(learner, limits), fmt.Sprintf(`{"cpu":"4","memory":"%dMi","nvidia.com/gpu":"1"}`, memory))
	expect("an actor's CPUs", s.get(actors, limits+".cpu"), "8")
	expect("an actor's GPUs", s.get(actors, limits+`.nvidia\.com/gpu`), "")
	expect("the grace period", s.get(learner, pod+".terminationGracePeriodSeconds"), "300")
	expect("actor pods", s.get(actors, ".spec.parallelism"), "3")
	expect("the volume", s.get("pvc/"+long+"-seed-2-folder", ".spec.resources.requests.storage"), "20Gi")

	made = s.run(s.kubectl(), s.print("--actor-nodes", "0", "--set", "actors.count=2", "--set", "cluster.listen=")...)
	expect("objects of a learner alone", fmt.Sprint(len(strings.Fields(made))), "3")

	s.run(s.kubectl(), s.print("--name", "true")...)
	s.refuses("immutable", s.kubectl(), s.print("--name", "true")...) // with a new secret
	expect("the Service's selector", s.get("service/true-learner", ".spec.selector"), s.labels("job/true-learner"))
	s.runCommands("true", "actors")

	s.run(s.kubectl(), s.print("--name", "three", "--set", "learner.count=3", "--set", "learner.batch=6", "--gpus", "1", "--actor-nodes", "3")...)
	expect("further learners", s.get("job/three-peers", ".spec.parallelism"), "2")
	expect("their limits", s.get("job/three-peers", limits), s.get("job/three-learner", limits))
	s.run(s.kubectl(), s.print("--name", "two", "--set", "learner.count=2", "--actor-nodes", "2")...)
	s.runCommands("two", "peers", "actors", "actors")

	s.sweep()

	// The way to resume that the manual gives, less its wait for pods.
	s.run(s.kubectl(), "delete", "--namespace=lab", "job,secret,configmap", "--selector=app.kubernetes.io/instance=true")
	s.run(s.kubectl(), s.print("--name", "true", "--set", "steps=2e7")...)
}

// labels returns those of a Job's pods, less the ones that the server has added.
func (s server) labels(job string) string {
	var labels map[string]string
	s.decode(job, ".spec.template.metadata.labels", &labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return !strings.HasPrefix(key, "app.") })
	text, err := json.Marshal(labels)
	testkit.Must(s.t, err)
	return string(text)
}

// runCommands runs the learner's command, and that of a pod of each of some other Jobs, as processes on the files that
// the server holds for them. An address on loopback stands in for the Service.
func (s server) runCommands(name string, parts ...string) {
	t := s.t
	learnerRoot, learnerArgs := s.stage(name + "-learner")
	address := fmt.Sprint("127.0.0.1:", freePort(t))
	commands := [][]string{append(learnerArgs, "--set", "cluster.listen="+address)}
	for _, part := range parts {
		root, args := s.stage(name + "-" + part)
		if files, _ := filepath.Glob(root + "/etc/impala/*/*"); len(files) != 1 {
			t.Errorf("a pod of the %s has %v, want only its join file", part, files)
		}
		path := args[slices.Index(args, "--join")+1]
		file, err := join.ReadFile(path)
		testkit.Must(t, err)
		port := s.get("service/"+name+"-learner", ".spec.ports[0].targetPort")
		if config := read(learnerRoot, "etc/impala/config/config.hcl"); file.Address != name+"-learner:"+port || !strings.Contains(config, `= ":`+port+`"`) {
			t.Errorf("the Service has the port %s, but the %s go to %s and the learner has\n%s", port, part, file.Address, config)
		}
		file.Address = address
		write(t, path, string(file.JSON()))
		commands = append(commands, args)
	}

	write(t, s.path(gateFile), "open")
	var processes []*child.Process
	for _, args := range commands {
		processes = append(processes, s.serve("impala", args...))
	}
	for _, p := range processes {
		select {
		case <-p.Exited():
			testkit.Must(t, p.Wait())
		case <-time.After(time.Minute):
			t.Fatal("the run has not ended")
		}
	}
	if got := summary(learnerRoot + "/data/run"); got.Status != "target" {
		t.Errorf("the run ended as %+v", got)
	}
}
