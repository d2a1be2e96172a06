# shellcheck shell=bash
# Builds the first release, for the tests and benchmarks that run it. Source it.

# shellcheck source=scripts/lib/tools.sh
. "$(dirname "${BASH_SOURCE[0]}")/tools.sh"

FIRST_RELEASE=af4774017b5c91d2a80dc6561fd08fe0145a3c48

# first_release: prints the folder of the first release, which is built under .tools on first use.
# Its file `classpath` has the starter, a gateway, Actuator and com.example.GatewayApplication:
#   java -cp "$(cat "$folder/classpath")" com.example.GatewayApplication --spring.config.location=…
first_release() {
  local folder="$TOOLS_DIR/first-release"
  # The class path comes last, so that an interrupted build is done again.
  if [ ! -f "$folder/classpath" ]; then
    if ! git cat-file -e "$FIRST_RELEASE" 2>/dev/null; then
      say "The first release is built from the git history. Try: git fetch --unshallow"
      return 1
    fi
    say "Building the first release into $folder"
    rm -rf "$folder"
    mkdir -p "$folder"
    folder=$(cd "$folder" && pwd -P)
    git archive "$FIRST_RELEASE" | tar -x -C "$folder" || return 1
    (cd "$folder" && build_first_release >&2) || return 1
  fi
  (cd "$folder" && pwd -P)
}

build_first_release() {
  local classpath
  # Never installed: it has the coordinates of the working tree's starter. The demo is built only
  # because its libraries are those of a user's gateway.
  ./mvnw --batch-mode --quiet -Dquick -DskipTests package \
    dependency:build-classpath -DincludeScope=runtime -Dmdep.outputFile=target/libraries || return 1
  classpath=$(cat demo-gateway/target/libraries)
  "${JAVA_HOME:+$JAVA_HOME/bin/}javac" -proc:none -cp "$classpath" -d application \
    autoconfigure/src/it/gateway/src/main/java/com/example/GatewayApplication.java || return 1
  echo "$PWD/application:$classpath" >classpath
}
