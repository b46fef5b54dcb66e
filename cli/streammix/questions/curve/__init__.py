"""curve: the highest load that each target carries within the limits."""
