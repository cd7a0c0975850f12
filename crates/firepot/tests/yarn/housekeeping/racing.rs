//! `gc` with no retention, again and again, beside jobs.

use std::thread;
use std::time::Duration;

use super::{NOW, YARN, has};
use crate::common::chance::Chance;
use crate::common::probe::QUICK;
use crate::common::user::{CLIENT, CLUSTER, User};

/// Its first attempt deletes the node's copy of the project, so the second needs the store's.
const RESTARTS: &str = "import os, shutil, time, pyspark
attempt = int(os.environ['CONTAINER_ID'].split('_')[-2])
if attempt == 1:
    shutil.rmtree(os.path.realpath('__firepot__'))
    time.sleep(2)
    os._exit(1)
pyspark.SparkContext().stop()
print('attempt', attempt)";

const IMPORTS: &str = "import pyspark
def word(_):
    import helper
    return helper.WORD
with pyspark.SparkContext() as spark:
    print(spark.parallelize([1], 1).map(word).first())";

#[test]
#[ignore = "slow"]
fn gc_with_no_retention_deletes_files_and_fails_no_job() {
    let (user, mut chance) = (User::newcomer(), Chance(9));
    user.write("restarts/job.py", RESTARTS).write("project/job.py", IMPORTS);
    // It takes a while to send, during which the cluster knows nothing of the job.
    user.write("project/weights.bin", chance.bytes(20 << 20));
    let jars = user.sparks_own_jars();
    // On a busy machine, a driver on the client can fail in a race of its own to set up the UI.
    let no_ui = "--conf=spark.ui.enabled=false";
    let run = |args: &[&[&str]]| user.firepot(&[&["run", &jars, no_ui], &QUICK, &args.concat()]);
    let mut gone = Vec::new();
    thread::scope(|scope| {
        let restarted = scope.spawn(|| {
            run(&[&["restarts", "--conf=spark.yarn.maxAppAttempts=2"], &CLUSTER])
                .prints("attempt 2")
        });
        let edited = scope.spawn(|| {
            for (word, mode) in [("first", &CLUSTER[..]), ("second", &CLIENT), ("first", &CLUSTER)]
            {
                user.write("project/helper.py", format!("WORD = '{word} word'"));
                run(&[&["project"], mode]).prints(&format!("{word} word"));
            }
        });
        while !(restarted.is_finished() && edited.is_finished()) {
            gone.extend(user.gc(&[&NOW, &YARN]));
            thread::sleep(Duration::from_millis(200));
        }
    });
    assert!(has(&gone, "piece", "job.py") && has(&gone, "piece", ".tar.gz"), "{gone:?}");
    assert!(has(&gone, "entry gzip-", ""), "{gone:?}");
    user.gc(&[&NOW, &YARN]);
    assert_eq!(user.hdfs_files(&format!("/user/{}", user.name)), [""; 0]);
}
