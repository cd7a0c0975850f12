//! Applications of ten times the usual size.

use crate::common::many_jars::{MANY_JARS, SEES_THEM_ALL};
use crate::common::user::User;
use crate::team::{K8S, SPARK_4};

#[test]
#[ignore = "slow"]
fn two_thousand_jars_arrive() {
    let user = User::of_team("4.1.4").with_many_jars();
    let image = ["--base", SPARK_4, "--push", &user.repository("job")];
    user.firepot(&[&MANY_JARS, &image, &K8S]).prints(SEES_THEM_ALL);
    let client = ["--master", "k8s://", "--deploy-mode", "client"];
    user.firepot(&[&MANY_JARS, &image, &client, &K8S[4..]]).prints(SEES_THEM_ALL);
}
