// Command istio-iptables installs Istio's own capture rules, as a pod's istio-init container
// does. Istio ships this code only inside its agent, which the sandbox never starts.
package main

import (
	"os"

	"istio.io/istio/pkg/log"
	"istio.io/istio/tools/istio-iptables/pkg/cmd"
)

func main() {
	if cmd.GetCommand(log.DefaultOptions()).Execute() != nil {
		os.Exit(1)
	}
}
