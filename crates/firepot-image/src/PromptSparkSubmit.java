import org.apache.spark.deploy.SparkSubmit;

/**
 * Spark 4's Kubernetes client leaves an idle thread of Netty's, which keeps the driver's JVM for
 * another second. This ends the JVM when that thread is all that it waits for.
 *
 * <p>After a change, run: javac --release 8 -g:none -proc:none -cp "$SPARK_HOME/jars/*" THIS_FILE
 */
public class PromptSparkSubmit {
  public static void main(String[] args) throws InterruptedException {
    SparkSubmit.main(args);
    for (int look = 0; look < 20; look++, Thread.sleep(10)) {
      boolean hasWork = false;
      for (Thread thread : Thread.getAllStackTraces().keySet()) {
        boolean isIdle = thread.getName().startsWith("globalEventExecutor-")
            && thread.getState() == Thread.State.TIMED_WAITING;
        hasWork |= !thread.isDaemon() && !isIdle && thread != Thread.currentThread();
      }
      if (!hasWork) {
        System.exit(0);
      }
    }
  }
}
