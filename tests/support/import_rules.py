"""The import-linter contracts that the root pyproject.toml names."""

import graphlib
import re
from importlib.metadata import requires

import grimp
from importlinter import Contract, ContractCheck, output


class _Rule(Contract):
    def check(self, graph, verbose):
        breaches = list(self.breaches(graph))
        return ContractCheck(kept=not breaches, metadata={"breaches": breaches})

    def typed_graph(self):
        """The imports, with those that are there for type checkers alone."""
        return grimp.build_graph(*self.session_options["root_packages"], cache_dir=None)

    def render_broken_contract(self, check):
        for breach in check.metadata["breaches"]:
            output.print_error(breach, bold=False)


class DeclaredImports(_Rule):
    """A package imports only the distributions that it requires. Core requires no plugin."""

    def breaches(self, graph):
        allowed = {name: _required(name) for name in self.session_options["root_packages"]}
        for importer, imported in _crossings(graph):
            if _package(imported) not in allowed[_package(importer)]:
                yield f"{importer} imports {imported}, which its distribution does not require"


class PublicImports(_Rule):
    """No package imports another's private modules, not even for type checkers."""

    def breaches(self, graph):
        for importer, imported in _crossings(self.typed_graph()):
            if "._" in imported:
                yield f"{importer} imports {imported}, which is private"


class NoCycles(_Rule):
    """No module leads back to itself, counting imports inside functions and for types."""

    def breaches(self, graph):
        graph = self.typed_graph()
        edges = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
        try:
            graphlib.TopologicalSorter(edges).prepare()
        except graphlib.CycleError as cycle:
            yield " -> ".join(reversed(cycle.args[1]))


class ReExports(_Rule):
    """Only core's public modules below the top name a plugin, and nothing imports those."""

    def breaches(self, graph):
        graph = self.typed_graph()
        for module in {i for i, _ in _crossings(graph) if _package(i) == "agentdescent"}:
            if module == "agentdescent" or "._" in module:
                yield f"{module} names a plugin"
            for importer in graph.find_modules_that_directly_import(module):
                yield f"{importer} imports {module}, which names a plugin"


def _crossings(graph):
    for importer in sorted(graph.modules):
        for imported in sorted(graph.find_modules_directly_imported_by(importer)):
            if _package(imported) != _package(importer):
                yield importer, imported


def _package(module):
    return module.partition(".")[0]


def _required(package):
    """Our packages that installing this one brings in."""
    if package == "agentdescent":
        return set()
    names = [re.match(r"[\w-]+", line)[0] for line in requires(package) or ()]
    direct = {
        name.removesuffix("-core").replace("-", "_")
        for name in names
        if name.startswith("agentdescent-")
    }
    return direct.union(*map(_required, direct))
