"""Fills Beam's jar cache through Maven: `python -m pipelines.engines.jars flink|spark`."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from string import Template
from typing import NamedTuple

from apache_beam.utils.subprocess_server import JavaJarServer
from apache_beam.version import __version__ as beam_version

from pipelines.engines.versions import FLINK_SERIES, SCALA_SERIES, SPARK_VERSION
from transforms.errors import UserError


class Recipe(NamedTuple):
    """What a job server is made of. Libraries are `group:artifact:version`."""

    name: str
    is_published: bool
    runner_artifact: str
    main_class: str
    libraries: tuple[str, ...]


RECIPES = {
    "flink": Recipe(
        name=f"beam-runners-flink-{FLINK_SERIES}-job-server",
        is_published=True,
        runner_artifact=f"beam-runners-flink-{FLINK_SERIES}",
        main_class="org.apache.beam.runners.flink.FlinkJobServerDriver",
        libraries=("org.slf4j:slf4j-simple:2.0.20",),
    ),
    # Beam's Python SDK would download a job server with Spark 3, which cannot run on Java 25.
    "spark": Recipe(
        name=f"spark-{SPARK_VERSION}-job-server",
        is_published=False,
        runner_artifact="beam-runners-spark-4",
        main_class="org.apache.beam.runners.spark.SparkJobServerDriver",
        libraries=(
            *(
                f"org.apache.spark:spark-{part}_{SCALA_SERIES}:{SPARK_VERSION}"
                for part in ("core", "streaming", "common-utils", "unsafe", "sql-api")
            ),
            # The runner's own versions of these differ from a cluster's, and Spark refuses a Jackson of another series.
            "com.fasterxml.jackson.core:jackson-annotations:2.21",
            "com.fasterxml.jackson.core:jackson-core:2.21.2",
            "com.fasterxml.jackson.core:jackson-databind:2.21.2",
            "io.dropwizard.metrics:metrics-core:4.2.37",
            "org.apache.commons:commons-lang3:3.20.0",
        ),
    ),
}

_DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
_POM = Template("""\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>job-server</artifactId><version>1</version>
  <dependencies>$dependencies</dependencies>
  <build><plugins><plugin>
    <artifactId>maven-shade-plugin</artifactId><version>3.6.2</version>
    <executions><execution><phase>package</phase><goals><goal>shade</goal></goals></execution></executions>
    <configuration>
      <outputFile>$jar</outputFile>
      <filters><filter>
        <artifact>*:*</artifact>
        <!-- A library's signature does not hold for the merged jar. -->
        <excludes>
          <exclude>META-INF/*.SF</exclude><exclude>META-INF/*.DSA</exclude><exclude>META-INF/*.RSA</exclude>
        </excludes>
      </filter></filters>
      <transformers>
        <transformer implementation="$transformers.ServicesResourceTransformer"/>
        <transformer implementation="$transformers.AppendingTransformer">
          <resource>reference.conf</resource>
        </transformer>
        <transformer implementation="$transformers.ManifestResourceTransformer">
          <mainClass>$main_class</mainClass>
          <manifestEntries><Multi-Release>true</Multi-Release></manifestEntries>
        </transformer>
      </transformers>
    </configuration>
  </plugin></plugins></build>
</project>
""")


def cached_jar(engine: str, cache: str | None = None) -> Path:
    """The engine's job server in Beam's cache. Beam looks there for a published one before it downloads it."""
    return Path(cache or JavaJarServer.JAR_CACHE) / f"{RECIPES[engine].name}-{beam_version}.jar"


def fill_cache(engine: str, cache: str | None = None) -> Path:
    """Caches the published job server or, if Maven does not serve it, one assembled from the runner's artifacts."""
    recipe, jar = RECIPES[engine], cached_jar(engine, cache).absolute()
    if jar.exists():
        return jar
    print(f"Getting {jar.name} through Maven. This takes a few minutes, once.", file=sys.stderr)
    jar.parent.mkdir(parents=True, exist_ok=True)
    # Beam trusts any file of the right name, so the jar gets that name only once it is whole.
    with tempfile.TemporaryDirectory(dir=jar.parent) as scratch:
        draft = Path(scratch, jar.name)
        if not (recipe.is_published and _copy_published(recipe, draft)):
            _assemble(recipe, draft)
        draft.replace(jar)
    return jar


def _copy_published(recipe: Recipe, jar: Path) -> bool:
    artifact = f"org.apache.beam:{recipe.name}:{beam_version}"
    return _maven(jar.parent, "dependency:copy", f"-Dartifact={artifact}", "-DoutputDirectory=.").returncode == 0


def _assemble(recipe: Recipe, jar: Path) -> None:
    libraries = (f"org.apache.beam:{recipe.runner_artifact}:{beam_version}", *recipe.libraries)
    pom = _POM.substitute(
        dependencies="".join(_DEPENDENCY.format(*library.split(":")) for library in libraries),
        jar=jar.name,
        main_class=recipe.main_class,
        transformers="org.apache.maven.plugins.shade.resource",
    )
    jar.with_name("pom.xml").write_text(pom)
    build = _maven(jar.parent, "package")
    if build.returncode:
        complaint = build.stdout.strip().partition("\n")[0]
        raise UserError(f"Maven can neither fetch nor assemble {jar.name}. Check its settings.xml. {complaint}")


def _maven(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    maven = shutil.which("mvn")
    if not maven:
        raise UserError("Maven is not installed. Install Maven 3.10, so that mvn is on PATH.")
    command = [maven, "--batch-mode", "--quiet", "-Dstyle.color=never", *arguments]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def main(argv: list[str] | None = None, prog: str = "python -m pipelines.engines.jars") -> None:
    parser = argparse.ArgumentParser(prog=prog, description="Fills Beam's jar cache.")
    parser.add_argument("engine", choices=RECIPES)
    parser.add_argument("--jar_cache_dir", help="the cache, if the job is also given this flag")
    arguments = parser.parse_args(argv)
    try:
        print(fill_cache(arguments.engine, arguments.jar_cache_dir))
    except UserError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
