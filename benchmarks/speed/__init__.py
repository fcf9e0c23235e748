"""Speed and scale, each beside a peer or a limit measured in the same run."""
