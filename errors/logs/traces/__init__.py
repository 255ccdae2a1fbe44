"""Reads stack traces of Python, Java, Node, Go, .NET, PHP and Ruby."""
