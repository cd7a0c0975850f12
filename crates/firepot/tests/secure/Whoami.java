import java.util.Collections;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.security.token.delegation.AbstractDelegationTokenIdentifier;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.util.ConverterUtils;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/** A job that says who it is to HDFS. Given a path, it first waits for that to exist. */
public class Whoami {
  public static void main(String[] args) throws Exception {
    Credentials credentials = UserGroupInformation.getCurrentUser().getCredentials();
    for (Token<?> token : credentials.getAllTokens()) {
      if (token.getKind().toString().equals("HDFS_DELEGATION_TOKEN") && !token.isPrivate()) {
        AbstractDelegationTokenIdentifier id = (AbstractDelegationTokenIdentifier) token.decodeIdentifier();
        System.out.printf("token for %s of [%s] via [%s] renewed by [%s]%n",
            token.getService(), id.getOwner(), id.getRealUser(), id.getRenewer());
      }
    }
    JavaSparkContext spark = new JavaSparkContext(new SparkConf());
    for (String arg : args) {
      System.out.println("waiting");
      Path path = new Path(arg);
      while (!path.getFileSystem(spark.hadoopConfiguration()).exists(path)) {
        Thread.sleep(300);
      }
    }
    Path output = new Path("/tmp/" + spark.sc().applicationId());
    spark.parallelize(Collections.singletonList("x"), 1).saveAsTextFile(output.toString());
    Path part = new Path(output, "part-00000");
    String owner = part.getFileSystem(spark.hadoopConfiguration()).getFileStatus(part).getOwner();
    System.out.println("an executor wrote as " + owner);
    spark.stop();
  }

  /** Prints and ends without starting Spark, which YARN takes for a failure. */
  public static class Lines {
    public static void main(String[] args) {
      for (long line = 0; line < 40_000; line++) {
        System.out.println("line " + line * line % 7919 + " " + "=".repeat((int) (line % 1000 == 0 ? 700 : line % 9)));
      }
    }
  }

  /** Writes the tokens that Oozie would give a launcher. */
  public static class TokenFile {
    public static void main(String[] args) throws Exception {
      Configuration conf = new YarnConfiguration();
      Credentials credentials = new Credentials();
      Path file = new Path("file://" + args[0]);
      new Path("/").getFileSystem(conf).addDelegationTokens("yarn", credentials);
      YarnClient yarn = YarnClient.createYarnClient();
      yarn.init(conf);
      yarn.start();
      Text service = ClientRMProxy.getRMDelegationTokenService(conf);
      credentials.addToken(service, ConverterUtils.convertFromYarn(yarn.getRMDelegationToken(new Text("yarn")), service));
      credentials.writeTokenStorageFile(file, conf);
    }
  }
}
