"""The commands that run a graph: their help, their options and their jobs."""

from functools import partial

from pipelines.cli.command import Command
from pipelines.jobs.mining import KINDS, MiningJob
from pipelines.jobs.recommending import EvaluateJob, RecommendJob, SavedRules
from pipelines.jobs.saved import RulesJob, SavedItemsets
from pipelines.jobs.scoring import Scored, ScoreJob
from transforms.io.input_options import InputOptions
from transforms.options import OutputOptions
from transforms.rules.options import RuleOptions
from transforms.rules.recommending import ListOptions


def _mining_command(algorithm: str, description: str) -> Command:
    return Command(
        name=algorithm,
        description=description,
        examples=(
            "  %(prog)s --input baskets.dat --min_support 1%%\n"
            "  %(prog)s --input 'logs/*.txt.gz' --min_count 50 --max_length 4 --output out\n"
            "  %(prog)s --input orders.csv --basket_column order --item_column product --min_support 1%%\n"
            "  %(prog)s --input baskets.csv --min_support 0.1%% --min_confidence 0.5 --output out"
        ),
        kinds=KINDS,
        job=partial(MiningJob.of, algorithm),
    )


MRECLAT = _mining_command("mreclat", "Find every frequent itemset, and rules if asked, with MREclat.")


APRIORI = _mining_command("apriori", "Find every frequent itemset, and rules if asked, level by level with Apriori.")


RULES = Command(
    name="rules",
    description="Find association rules in a saved result, with no new mining.",
    examples=(
        "  %(prog)s --input out --min_confidence 0.6 --min_lift 2 --prune_redundant --output rules\n"
        "  %(prog)s --input out --min_confidence 0.3 --consequent tea --measure phi"
    ),
    kinds=(SavedItemsets, RuleOptions, OutputOptions),
    job=RulesJob,
)


RECOMMEND = Command(
    name="recommend",
    description="Rank items for each basket by the rules of a saved result.",
    examples=(
        "  %(prog)s --rules out --input carts.csv --top_n 3 --output advice\n"
        "  %(prog)s --rules out --input orders.csv --basket_column order --item_column product"
    ),
    kinds=(SavedRules, InputOptions, ListOptions, OutputOptions),
    job=RecommendJob,
)


EVALUATE = Command(
    name="evaluate",
    description="Measure how often the rules of a saved result recommend an item that was hidden from its basket.",
    examples=(
        "  %(prog)s --rules out --input later.dat --top_n 3\n"
        "  %(prog)s --rules out --input later.csv --basket_column order --item_column product --fill popular"
    ),
    kinds=(SavedRules, InputOptions, ListOptions, OutputOptions),
    job=EvaluateJob,
)


SCORE = Command(
    name="score",
    description="Count the itemsets and rules of a saved result, or the itemsets that a file lists, on other baskets.",
    examples=(
        "  %(prog)s --result out --input later.csv --basket_column order --item_column product --output checked\n"
        "  %(prog)s --itemsets bundles.txt --input baskets.dat"
    ),
    kinds=(Scored, InputOptions, OutputOptions),
    job=ScoreJob,
)
