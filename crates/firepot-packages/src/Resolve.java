import java.io.File;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.ivy.Ivy;
import org.apache.ivy.core.cache.DefaultRepositoryCacheManager;
import org.apache.ivy.core.cache.RepositoryCacheManager;
import org.apache.ivy.core.module.descriptor.Artifact;
import org.apache.ivy.core.module.descriptor.DefaultDependencyArtifactDescriptor;
import org.apache.ivy.core.module.descriptor.DefaultDependencyDescriptor;
import org.apache.ivy.core.module.descriptor.DefaultModuleDescriptor;
import org.apache.ivy.core.module.descriptor.ModuleDescriptor;
import org.apache.ivy.core.module.id.ModuleRevisionId;
import org.apache.ivy.core.report.ArtifactDownloadReport;
import org.apache.ivy.core.report.ResolveReport;
import org.apache.ivy.core.resolve.ResolveOptions;
import org.apache.ivy.core.settings.IvySettings;
import org.apache.ivy.plugins.resolver.AbstractResolver;

/**
 * Resolves packages with Spark's own code. Reads properties from stdin, and prints a line for each
 * jar. Janino compiles it, so it has no lambdas and casts what generics would.
 */
public class Resolve {
  static final Properties request = new Properties();
  /** Each ArtifactDownloadReport, by the name that Spark gives its jar. */
  static final Map downloads = new HashMap();
  static final List lookups = new ArrayList();
  static boolean canMove;

  public static void main(String[] args) throws Exception {
    PrintStream answer = new PrintStream(System.out, true, "UTF-8");
    System.setOut(System.err);
    request.load(new InputStreamReader(System.in, "UTF-8"));
    for (Object key : request.keySet()) {
      if (((String) key).startsWith("-D")) {
        System.setProperty(((String) key).substring(2), (String) request.get(key));
      }
    }
    try {
      String classifier = request.getProperty("classifier");
      for (String path : classifier == null ? askSpark() : askIvy(classifier)) {
        if (!path.isEmpty()) {
          answer.println(describe(path));
        }
      }
      if (canMove || ivyWouldAskAgain()) {
        answer.println("can move");
      }
    } catch (Throwable error) {
      for (; error != null; error = error.getCause()) {
        if (!(error instanceof InvocationTargetException)) {
          System.err.println("failed: " + error);
        }
      }
      System.exit(1);
    }
    System.exit(0);
  }

  static String describe(String path) {
    ArtifactDownloadReport found = (ArtifactDownloadReport) downloads.get(new File(path).getName());
    if (found == null) {
      // From a resolver of the user's own, about which nothing is known.
      canMove = true;
      return "jar\0\0\0" + path + "\0" + path;
    }
    ModuleRevisionId id = found.getArtifact().getModuleRevisionId();
    return "jar\0" + id.getName() + "\0" + id.getRevision() + "\0" + path + "\0" + found.getLocalFile();
  }

  static String[] askSpark() throws Exception {
    Class list = Class.forName("scala.collection.immutable.List");
    Object excludes = singleton("scala.collection.immutable.Nil$");
    for (String item : request.getProperty("excludes", "").split(",")) {
      if (!item.isEmpty()) {
        excludes = list.getMethod("$colon$colon", new Class[] {Object.class}).invoke(excludes, new Object[] {item});
      }
    }
    // The second settings are for another try, where ~/.m2 has a POM without its jar.
    Object paths = callSpark("resolveMavenCoordinates", new Object[] {
      request.get("packages"), settings(true), option(settings(false)), Boolean.TRUE, excludes, Boolean.FALSE, System.err});
    Method join = paths.getClass().getMethod("mkString", new Class[] {String.class});
    return ((String) join.invoke(paths, new Object[] {"\0"})).split("\0");
  }

  static String[] askIvy(String classifier) throws Exception {
    String[] parts = request.getProperty("packages").split(":");
    DefaultDependencyDescriptor wanted =
        new DefaultDependencyDescriptor(ModuleRevisionId.newInstance(parts[0], parts[1], parts[2]), false);
    wanted.addDependencyConfiguration("default", "default");
    wanted.addDependencyArtifact("default", new DefaultDependencyArtifactDescriptor(
        wanted, parts[1], "jar", "jar", null, Collections.singletonMap("classifier", classifier)));
    DefaultModuleDescriptor parent =
        DefaultModuleDescriptor.newDefaultInstance(ModuleRevisionId.newInstance("firepot", "parent", "1"));
    parent.addDependency(wanted);
    IvySettings settings = settings(false);
    settings.setDefaultResolutionCacheBasedir(request.getProperty("scratch"));
    ResolveReport report = Ivy.newInstance(settings).resolve(parent, new ResolveOptions().setTransitive(false));
    if (report.hasError()) {
      throw new RuntimeException(report.getAllProblemMessages().toString());
    }
    ArtifactDownloadReport jar = report.getAllArtifactsReports()[0];
    downloads.put(jar.getLocalFile().getName(), jar);
    return new String[] {jar.getLocalFile().getPath()};
  }

  /** Spark's settings, with a {@link Router} in front of each resolver's cache. */
  static IvySettings settings(boolean readsMavensFolder) throws Exception {
    Object file = request.get("settings");
    Object repositories = option(request.get("repositories"));
    Object home = option(request.get("home"));
    IvySettings settings = (IvySettings) (file == null
        ? callSpark("buildIvySettings", new Object[] {repositories, home, Boolean.valueOf(readsMavensFolder), System.err})
        : callSpark("loadIvySettings", new Object[] {file, repositories, home, System.err}));
    for (Object each : settings.getResolvers()) {
      if (each instanceof AbstractResolver) {
        AbstractResolver resolver = (AbstractResolver) each;
        Router router = new Router(settings, resolver.getRepositoryCacheManager());
        resolver.setRepositoryCacheManager((RepositoryCacheManager) Proxy.newProxyInstance(
            Ivy.class.getClassLoader(), new Class[] {RepositoryCacheManager.class}, router));
      }
    }
    return settings;
  }

  /** Ivy settings can mark any module as changing. Its cache then never answers for it. */
  static boolean ivyWouldAskAgain() throws Exception {
    Map answered = new HashMap();
    for (Object each : lookups) {
      Object[] lookup = (Object[]) each;
      Object[] args = (Object[]) lookup[2];
      if (!answered.containsKey(args[1])) {
        answered.put(args[1], ((Method) lookup[1]).invoke(lookup[0], args));
      }
    }
    for (Object each : downloads.values()) {
      Object id = ((ArtifactDownloadReport) each).getArtifact().getModuleRevisionId();
      if (answered.containsKey(id) && answered.get(id) == null) {
        return true;
      }
    }
    return false;
  }

  /** Parameters were added over Spark's versions, so each takes those of `offered` that fit. */
  static Object callSpark(String name, Object[] offered) throws Exception {
    Object utilities;
    try {
      utilities = singleton("org.apache.spark.util.MavenUtils$");
    } catch (ClassNotFoundException beforeSpark4) {
      utilities = singleton("org.apache.spark.deploy.SparkSubmitUtils$");
    }
    for (Method method : utilities.getClass().getMethods()) {
      Class[] types = method.getParameterTypes();
      List args = new ArrayList();
      for (Object value : offered) {
        Class type = args.size() < types.length ? types[args.size()] : Void.class;
        if (type == Boolean.TYPE ? value instanceof Boolean : type.isInstance(value)) {
          args.add(value);
        }
      }
      if (method.getName().equals(name) && args.size() == types.length) {
        return method.invoke(utilities, args.toArray());
      }
    }
    throw new NoSuchMethodException("this Spark has no " + name + " that firepot knows");
  }

  static Object singleton(String name) throws Exception {
    return Class.forName(name).getField("MODULE$").get(null);
  }

  static Object option(Object value) throws Exception {
    return Class.forName("scala.Option").getMethod("apply", new Class[] {Object.class}).invoke(null, new Object[] {value});
  }

  /**
   * Sends snapshots and ranges to an empty cache, since Spark's settings never look at a cached
   * snapshot again. Releases go to the user's cache, as under spark-submit.
   */
  static class Router implements InvocationHandler {
    final IvySettings settings;
    final RepositoryCacheManager lasting;
    final RepositoryCacheManager empty;

    Router(IvySettings settings, RepositoryCacheManager lasting) {
      this.settings = settings;
      this.lasting = lasting;
      this.empty = new DefaultRepositoryCacheManager("firepot", settings, new File(request.getProperty("scratch"), "ivy"));
    }

    public Object invoke(Object proxy, Method method, Object[] args) throws Throwable {
      RepositoryCacheManager cache = lasting;
      for (int index = 0; args != null && index < args.length; index++) {
        if (moves(args[index])) {
          cache = empty;
          Resolve.canMove = true;
        }
      }
      if (method.getName().equals("findModuleInCache")) {
        lookups.add(new Object[] {cache, method, args});
      }
      Object result;
      try {
        result = method.invoke(cache, args);
      } catch (InvocationTargetException thrown) {
        throw thrown.getCause();
      }
      if (method.getName().equals("download") && ((Artifact) args[0]).getExt().equals("jar")) {
        downloads.put(sparksName((Artifact) args[0]), result);
      }
      return result;
    }

    boolean moves(Object arg) {
      if (arg instanceof Artifact) {
        return moves(((Artifact) arg).getModuleRevisionId());
      } else if (arg instanceof ModuleDescriptor) {
        return moves(((ModuleDescriptor) arg).getResolvedModuleRevisionId());
      } else if (arg instanceof ModuleRevisionId) {
        ModuleRevisionId id = (ModuleRevisionId) arg;
        return id.getRevision().endsWith("SNAPSHOT") || settings.getVersionMatcher().isDynamic(id);
      }
      return false;
    }

    static String sparksName(Artifact artifact) {
      ModuleRevisionId id = artifact.getModuleRevisionId();
      String classifier = artifact.getExtraAttribute("classifier");
      return id.getOrganisation() + "_" + id.getName() + "-" + id.getRevision()
          + (classifier == null ? "" : "-" + classifier) + ".jar";
    }
  }
}
