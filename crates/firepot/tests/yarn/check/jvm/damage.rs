//! Damaged class files never end a check.

use super::{LOCAL, spark_jar, user_on};

/// Real classes with a few bytes changed or cut off, each listed as a driver so that it is followed.
const DAMAGE: &str = "import random, sys, zipfile
random.seed(7)
with zipfile.ZipFile(sys.argv[1]) as real, zipfile.ZipFile('damaged.jar', 'w') as jar:
    samples = [real.read(name) for name in real.namelist() if name.endswith('.class')]
    names = [f'Damaged{number}' for number in range(4000)]
    for name in names:
        code = bytearray(random.choice(samples))
        for _ in range(random.randint(1, 6)):
            code[random.randrange(len(code))] = random.choice([0, 127, 128, 170, 171, 255, random.randrange(256)])
        jar.writestr(name + '.class', code[: random.choice([None, None, random.randrange(len(code))])])
    jar.writestr('META-INF/services/java.sql.Driver', '\\n'.join(names))
";

#[test]
fn four_thousand_damaged_classes_give_no_panic() {
    let user = user_on("4.1.4");
    user.write("damage.py", DAMAGE).write("job.py", "");
    user.shell(&format!("python3 damage.py {}", spark_jar("4.1.4", "commons-lang3"))).ok();
    let options = [LOCAL.join(" "), "--jars damaged.jar job.py".to_owned()].join(" ");
    let firepot = env!("CARGO_BIN_EXE_firepot");
    user.shell(&format!("ulimit -v 2000000; '{firepot}' check --submit {options}"))
        .ok()
        .says("0 errors");
}
