import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;

/**
 * Trains a class cache in a driver's container, with that container's JVM, and hands it over.
 * Its arguments are a URL to write to or a port to serve on, and then those of train.sh after the
 * first. Janino compiles it, so it has no lambdas.
 */
public class Visit implements HttpHandler {
  static final File folder = new File("training");
  static final File trained = new File(folder, "classes.jsa");

  public static void main(String[] args) throws Exception {
    // YARN gives up on a driver that starts no context.
    SparkContext context = args[0].contains(":") ? new SparkContext(new SparkConf()) : null;
    folder.mkdir();
    String[] kit = {"train.sh", "Workload.java", "seeds.txt"};
    for (int i = 0; i < kit.length; i++) {
      Files.write(new File(folder, kit[i]).toPath(), Files.readAllBytes(new File(kit[i]).toPath()),
          new java.nio.file.OpenOption[0]);
    }
    String java = System.getProperty("java.home") + "/bin/java";
    List command = new ArrayList(Arrays.asList(new Object[] {"bash", "training/train.sh", java}));
    command.addAll(Arrays.asList((Object[]) args).subList(1, args.length));
    if (new ProcessBuilder(command).inheritIO().start().waitFor() != 0) {
      throw new IllegalStateException("the training failed");
    }
    if (context != null) {
      Path url = new Path(args[0]);
      url.getFileSystem(context.hadoopConfiguration()).copyFromLocalFile(new Path(trained.toURI()), url);
      context.stop();
    } else {
      HttpServer server = HttpServer.create(new InetSocketAddress(Integer.parseInt(args[0])), 0);
      server.createContext("/", new Visit());
      server.start();
    }
    System.out.println("class cache ready: " + DigestUtils.sha256Hex(new FileInputStream(trained)));
    if (context == null) {
      // firepot ends the pod once it has the file.
      Thread.sleep(600000);
      System.exit(1);
    }
  }

  public void handle(HttpExchange exchange) throws IOException {
    exchange.sendResponseHeaders(200, trained.length());
    Files.copy(trained.toPath(), exchange.getResponseBody());
    exchange.close();
  }
}
