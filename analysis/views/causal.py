"""The report of any task with a hidden graph."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...environments.graphs import parse
from ...scenarios.log import Sample
from ..plots import graphs
from ..plots.style import Plot
from ..summaries import means, totals
from .scored import ScoredView
from .view import Section

MOST_GRAPHS = 6


class CausalView(ScoredView):
    @abstractmethod
    def names(self, sample: Sample, problem: str) -> Sequence[str]:
        """The nodes."""

    @abstractmethod
    def asserted(self, sample: Sample, question: str) -> str:
        """The edges that someone believes in who says yes to a question."""

    def beliefs(self) -> Iterator[Section]:
        heading = "What subjects believed"
        for number, sample in enumerate(self.shown, 1):
            if figure := self._believed(sample):
                text = (
                    f"“{sample.group}”. An arrow's weight is the share of subjects who believed in "
                    "that edge at the end. A dashed arrow is an edge that is not there."
                )
                if len(sample.task.problems) > MOST_GRAPHS:
                    text += f" The first {MOST_GRAPHS} problems."
                yield Section(f"graphs-{number}", heading, text + self.shown_note, figure)
                heading = ""

    def _believed(self, sample: Sample) -> Plot | None:
        """Each structure that all subjects met, beside each role's share for each edge."""
        met = totals(sample, lambda part: part.scan("problems"), ["problem", "structure"])
        fixed = dict(met.unique("problem", keep="none").select("problem", "structure").rows())
        problems = [problem for problem in sample.task.problems if problem in fixed][:MOST_GRAPHS]
        if not problems:
            return None
        names, keys = {p: self.names(sample, p) for p in problems}, ["role", "problem", "question"]
        truths = {p: dict.fromkeys(parse(fixed[p], names[p], "node").edges, 1.0) for p in problems}
        believed: dict[str, dict[str, dict[tuple[str, str], float]]] = {
            role: {problem: defaultdict(float) for problem in problems} for role in sample.roles
        }
        said = means(sample, Sample.final_judgements, keys, "response").drop_nulls("response")
        for role, problem, question, share in said.select(*keys, "response").rows():
            if problem in problems:
                for edge in parse(self.asserted(sample, question), names[problem], "node").edges:
                    believed[role][problem][edge] += share
        return graphs.beliefs(names, truths, believed)
