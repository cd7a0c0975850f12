//! The application that reports whether its JVMs have a class cache.

use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::common::user::{Ran, User};

pub const WARM: &str = "driver warm, executor warm, defaults from a jar\n";
pub const COLD: &str = "driver cold, executor cold, defaults from a jar\n";
pub const TRAINS: &str = "training a class cache";

/// Prints whether pyspark came from byte code, and the line that an error in a column points at.
pub const PYTHON_JOB: &str = "import os, pyspark.sql
def compiled(_):
    return os.path.exists(pyspark.sql.__spec__.cached or '')
spark = pyspark.sql.SparkSession.builder.getOrCreate()
print('compiled', compiled(0), spark.sparkContext.parallelize([1], 1).map(compiled).first())
try:
    spark.range(1).select(pyspark.sql.functions.col('id') / 0).collect()
except Exception as error:
    print('blames the job', 'job.py:7' in str(error))
total = spark.sparkContext.accumulator(0)
spark.sparkContext.parallelize(range(5), 2).foreach(total.add)
source = open(pyspark.accumulators.__file__).read()
print('total', total.value, 'short polls', source.count('0.05'))";
pub const COMPILED: &str = "compiled True True\nblames the job True\ntotal 10 short polls 2\n";

impl User {
    /// Writes `warmth.jar`, and leaves warm start at its default.
    pub fn with_warmth(mut self) -> Self {
        self.write("Warmth.java", include_str!("../fixtures/Warmth.java"));
        self.shell(r#"javac --release 8 -proc:none -cp "$SPARK_HOME/jars/*" Warmth.java; jar cfe warmth.jar Warmth Warmth.class"#).ok();
        self.variables.push(("FIREPOT_WARM_START", String::new()));
        self
    }

    /// The same user with nothing in their cache.
    pub fn move_to_another_machine(&mut self) {
        let cache = self.scratch.path().join(format!("cache-{}", self.variables.len()));
        self.variables.push(("FIREPOT_CACHE_DIR", cache.display().to_string()));
    }
}

impl Ran {
    #[track_caller]
    pub fn trains_nothing(self) -> Self {
        assert!(!self.stderr.contains(TRAINS), "{}", self.stderr);
        self
    }

    /// Until the process that this run left has ended.
    #[track_caller]
    pub fn await_training(self) {
        let said = self.says("in the background (process ").stderr;
        let id = said.split("(process ").nth(1).unwrap().split(')').next().unwrap();
        let began = Instant::now();
        while fs::read_link(format!("/proc/{id}/exe")).is_ok() {
            assert!(began.elapsed() < Duration::from_secs(900), "the training does not end");
            thread::sleep(Duration::from_millis(200));
        }
    }
}
